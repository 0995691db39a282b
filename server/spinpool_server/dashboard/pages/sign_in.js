import { useEffect, useState } from "preact/hooks";
import { request, sentence, signIn } from "../api.js";
import { Field, Hint, Problem } from "../parts.js";
import { html } from "../view.js";

export function SignInPage({ reason }) {
  const [problem, setProblem] = useState(reason);
  useEffect(() => {
    document.title = "spinpool";
    document.querySelector("[name=token]").focus();
  }, []);
  function submit(event) {
    event.preventDefault();
    const token = event.target.token.value.trim();
    if (!/^[!-~]+$/.test(token)) return setProblem("A token has only plain letters, digits and signs.");
    setProblem(null);
    request("GET", "status", { token, seconds: 10 }).then(() => signIn(token), (error) => setProblem(sentence(error.message)));
  }
  return html`
    <form class="card sign-in" onSubmit=${submit}>
      <h1>Sign in</h1>
      <${Field} label="Token" name="token" type="password" autocomplete="current-password" required />
      <${Problem} text=${problem} />
      <button class="primary">Sign in</button>
      <${Hint}>Ask the pool's admin for a token. If you ran <code>spinpool up</code> yourself, it printed where yours is. The token is kept until you close this tab.<//>
    </form>`;
}
