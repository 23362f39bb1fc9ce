data { int N, K, J; matrix[N, K] X; array[N] int y, g; }
parameters { vector[K] b; real<lower=0> s; vector[J] u; }
model { b ~ normal(0, 2); s ~ normal(0, 2); u ~ normal(0, s); y ~ poisson_log_glm(X, u[g], b); }
