// precision_irt with its default priors, for ratings in whole points that reach 100 but not 0.
data {
  int N, people, items;
  int inside;  // The first so many ratings are under 100.
  array[N] int person, item, correct;
  vector[inside] rating;
}
transformed data {
  // Log precision, bias, ability and difficulty.
  vector[3] prior_mean = [-3, 0, 0]';
  vector[3] prior_sd = [1.5, 30, 2]';
  vector[4] spread = [1, 20, 1.5, 2]';
  array[inside] int person_inside = person[:inside];
  array[N - inside] int person_top = person[inside + 1:];
}
parameters {
  // Centred, since each person and item has dozens of ratings. Multipliers give warm-up one scale to start from.
  vector<multiplier=spread[:3]>[3] mu;
  vector<lower=0>[4] sigma;
  vector[people] log_precision;
  vector<multiplier=spread[2]>[people] bias;
  vector[people] ability;
  vector[items] difficulty;
}
model {
  mu ~ normal(prior_mean, prior_sd);
  sigma ~ normal(0, spread);
  log_precision ~ normal(mu[1], sigma[1]);
  bias ~ normal(mu[2], sigma[2]);
  ability ~ normal(mu[3], sigma[3]);
  difficulty ~ normal(0, sigma[4]);

  vector[N] odds = ability[person] - difficulty[item];
  vector[N] predicted = 100 * inv_logit(odds) + bias[person];
  vector[people] noise = exp(-log_precision);
  correct ~ bernoulli_logit(odds);
  rating ~ normal(predicted[:inside], noise[person_inside]);
  // Twice the upper tail, which is cheaper than normal_lccdf and doesn't round to 0.
  target += sum(log(erfc((99.5 - predicted[inside + 1:]) ./ (sqrt2() * noise)[person_top])));
}
