"""The samplers that a request can name."""

from spinpool_engine.samplers import anneal, auto, chain, emulator, exact, gibbs, neal, qpu, tempering

SAMPLERS = {
    module.SAMPLER.name: module.SAMPLER
    for module in (auto, chain, exact, gibbs, tempering, neal, anneal, qpu, emulator)
}
