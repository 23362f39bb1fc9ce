data { int N, K; matrix[N, K] X; vector[N] y; }
parameters { vector[K] b; real<lower=0> s; }
model { b ~ normal(0, 2); s ~ normal(0, 2); y ~ normal_id_glm(X, 0, b, s); }
