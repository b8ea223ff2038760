"""Searches for settings with Optuna, which cuts the unpromising trials short."""

import optuna
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import paddle_mini as pm
from paddle_mini.sklearn import Classifier

# The search sees only the first two parts, so the test rows give an honest figure.
x, y = load_breast_cancer(return_X_y=True, as_frame=True)
x_known, x_test, y_known, y_test = train_test_split(x, y, stratify=y, random_state=1)
x_train, x_tune, y_train, y_tune = train_test_split(x_known, y_known, random_state=1)


class Pruning(pm.Callback):
    def __init__(self, trial: optuna.Trial) -> None:
        self.trial = trial

    def on_pass_end(self, state: pm.TrainState) -> None:
        if "valid" not in state.report:  # The refit on all the rows has no validation.
            return
        self.trial.report(state.report["valid"]["cost"], state.pass_number)
        if self.trial.should_prune():
            raise optuna.TrialPruned


def objective(trial: optuna.Trial) -> float:
    model = Classifier(
        ensemble=2,
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        drop_rate=trial.suggest_float("drop_rate", 0, 0.5),
    )
    model.fit(x_train, y_train, callbacks=[Pruning(trial)])
    return float(log_loss(y_tune, model.predict_proba(x_tune)))


study = optuna.create_study(
    sampler=optuna.samplers.TPESampler(seed=1),
    pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=5),
)
study.optimize(objective, n_trials=12)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
best = Classifier(**study.best_params).fit(x_known, y_known)
print(f"pruned {len(pruned)} of {len(study.trials)} trials; the best had {study.best_params}")
print(f"test auc {roc_auc_score(y_test, best.predict_proba(x_test)[:, 1]):.3f}")
