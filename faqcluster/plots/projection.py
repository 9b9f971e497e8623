"""Vectors to two dimensions."""

import numpy as np

from faqcluster.errors import InvalidInput, Unavailable
from faqcluster.vectors import Floats, Vectors

METHODS = ("pca", "tsne", "umap")
_FEWEST_FOR_NEIGHBOURS = 10


def project(vectors: Vectors, method: str = "pca") -> Floats:
    """PCA is instant and keeps the large distances. t-SNE and UMAP take seconds and keep neighbours together."""
    if method not in METHODS:
        raise InvalidInput(f"There is no projection '{method}'. Choose one of: {', '.join(METHODS)}.")
    if len(vectors) < 2 or not np.ptp(vectors, axis=0).any():
        return np.zeros((len(vectors), 2))
    if method == "pca" or len(vectors) < _FEWEST_FOR_NEIGHBOURS:
        return _principal(vectors, 2)

    reduced = _principal(vectors, 50)
    if method == "tsne":
        from sklearn.manifold import TSNE

        start = reduced[:, :2] / reduced[:, 0].std() * 1e-4  # what init="pca" would work out again
        model = TSNE(perplexity=min(30, len(vectors) // 4), init=start, max_iter=500, angle=0.7, random_state=0)
    else:
        try:
            from umap import UMAP
        except ImportError as error:
            raise Unavailable("UMAP is not installed. Choose tsne, or run: pip install umap-learn") from error
        model = UMAP(n_neighbors=min(15, len(vectors) - 1), init="pca", random_state=0, n_jobs=1)
    return model.fit_transform(reduced).astype(np.float64)


def _principal(vectors: Vectors, count: int) -> Floats:
    """The first `count` principal components, and zeros where the vectors have fewer."""
    from sklearn.utils.extmath import randomized_svd

    left, lengths, _ = randomized_svd(vectors - vectors.mean(axis=0), min(count, *vectors.shape), random_state=0)
    return np.pad(left * lengths, ((0, 0), (0, count - len(lengths)))).astype(np.float64)
