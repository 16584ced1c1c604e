// precision_learning with its default priors, for one complete sequence a person and a coarse scale.
// A first trial adds only a constant, so `stay`, `rating` and `previous` start at the second.
data {
  int people, T;
  real outcome_size, half_step;
  matrix[people, T] outcome, stay, rating, previous;
  // Places in to_vector(rating).
  int n_inside, n_ends;
  array[n_inside] int inside;
  array[n_ends] int ends;
}
transformed data {
  // Log precision, logit learning and forgetting rates, log inverse temperature, value weight, carry-over and bias.
  vector[7] prior_mean = [-3, 0, 0, log(3 / outcome_size), 0, 0, 40]';
  vector[7] prior_sd = [1.5, 1.5, 1.5, 1.5, 50 / outcome_size, 0.5, 30]';
  vector[7] spread = [1, 1, 1, 1, 30 / outcome_size, 0.3, 20]';
  vector[T] averaging = rep_vector(1.0 / T, T);
  vector[people] mean_previous = previous * averaging;
  matrix[people, T] switched = 1 - stay;
  array[people * T] int stayed = to_int(to_array_1d(stay));
  array[people * T] int person = to_int(to_array_1d(rep_matrix(linspaced_vector(people, 1, people), T)));
  array[n_inside] int person_inside = person[inside];
  array[n_ends] int person_ends = person[ends];
  vector[n_inside] middle = to_vector(rating)[inside];
  vector[n_ends] side = to_vector(rating)[ends] / 50 - 1;
  vector[n_ends] edge = 50 + side * (50 - half_step);
}
parameters {
  // Centred, since each person has hundreds of trials. Multipliers give warm-up one scale to start from.
  vector<multiplier=spread>[7] mu;
  vector<lower=0>[7] sigma;
  // The last column is the mean prediction, which unlike bias hardly correlates with the weights. The Jacobian is 1.
  matrix<multiplier=rep_matrix(spread', people)>[people, 7] own;
}
model {
  // All people advance together. Following the chosen and the other option, not left and right, needs no masks.
  vector[people] learning = inv_logit(own[:, 2]);
  vector[people] kept = inv_logit(-own[:, 3]);
  vector[people] chosen = rep_vector(0, people);
  vector[people] other = rep_vector(0, people);
  matrix[people, T] lead;
  for (t in 1:T) {
    vector[people] updated = chosen + learning .* (outcome[:, t] - chosen);
    vector[people] faded = kept .* other;
    vector[people] difference = updated - faded;
    vector[people] swap = switched[:, t] .* difference;
    lead[:, t] = difference;
    chosen = updated - swap;
    other = faded + swap;
  }
  matrix[people, T] gap = abs(lead);
  vector[people] bias = own[:, 7] - own[:, 5] .* (gap * averaging) - own[:, 6] .* mean_previous;

  mu ~ normal(prior_mean, prior_sd);
  sigma ~ normal(0, spread);
  // Written out: a loop costs --O1 its fast matrix layout, and one flattened statement gets wrong gradients.
  own[:, 1] ~ normal(mu[1], sigma[1]);
  own[:, 2] ~ normal(mu[2], sigma[2]);
  own[:, 3] ~ normal(mu[3], sigma[3]);
  own[:, 4] ~ normal(mu[4], sigma[4]);
  own[:, 5] ~ normal(mu[5], sigma[5]);
  own[:, 6] ~ normal(mu[6], sigma[6]);
  bias ~ normal(mu[7], sigma[7]);

  stayed ~ bernoulli_logit(to_vector(diag_pre_multiply(exp(own[:, 4]), lead)));
  vector[people * T] predicted = to_vector(
    diag_pre_multiply(own[:, 5], gap) + diag_pre_multiply(own[:, 6], previous) + rep_matrix(bias, T));
  // Twice each interval's mass, mirrored into the tail where it doesn't round to 0.
  vector[people] sharpness = exp(own[:, 1]) / sqrt2();
  vector[n_inside] sharp = sharpness[person_inside];
  vector[n_inside] distance = abs(predicted[inside] - middle);
  target += sum(log(erfc((distance - half_step) .* sharp) - erfc((distance + half_step) .* sharp)));
  target += sum(log(erfc(side .* (edge - predicted[ends]) .* sharpness[person_ends])));
}
