"""Clustering any texts and comparing encoders on them, with no database."""

from faqcluster.workflows.workbench_clustering import Clustering, cluster
from faqcluster.workflows.workbench_comparing import Comparison, Similarity, compare, similarity

__all__ = ["Clustering", "Comparison", "Similarity", "cluster", "compare", "similarity"]
