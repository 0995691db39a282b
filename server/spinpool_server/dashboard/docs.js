// By default, Swagger UI would send the document's address to its makers' validator.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", validatorUrl: null });
