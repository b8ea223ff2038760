"""Cross-validates a classifier, and a ranker whose queries stay whole, on synthetic samples."""

import pandas as pd
from sklearn.model_selection import GroupKFold, cross_val_score

import paddle_mini as pm
from paddle_mini.sklearn import Classifier, Ranker

# Times, categories and missing values need no preprocessing.
customers = pd.read_csv(pm.CONFIGS / "samples/synthetic_plans.csv", parse_dates=["joined"])
scores = cross_val_score(Classifier(), customers.drop(columns="plan"), customers["plan"], cv=5)
print(f"accuracy {scores.mean():.3f} ± {scores.std():.3f}")

# The column "qid" names each row's query, and is not a feature.
searches = pd.read_csv(pm.CONFIGS / "samples/synthetic_searches.csv")
rows, grades = searches.drop(columns="grade"), searches["grade"]
scores = cross_val_score(Ranker(), rows, grades, groups=rows["qid"], cv=GroupKFold(3))
print(f"ndcg@10 {scores.mean():.3f} ± {scores.std():.3f}")
