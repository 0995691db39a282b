"""The trainers, beside scikit-learn's BernoulliRBM and other implementations of SPSA."""
