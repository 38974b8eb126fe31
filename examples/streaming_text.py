"""Train on a stream of text that is never in memory at once. Needs finitesum[sklearn]."""

import numpy as np
from finitesum.estimators import AdaGradClassifier
from sklearn.feature_extraction.text import HashingVectorizer

TOPICS = ["cooking", "sailing", "taxes"]


def read_chunks(n_chunks, chunk_size=500):
    """Stands in for a file or a queue. One word in ten belongs to the document's topic."""
    rng = np.random.default_rng(0)
    for _ in range(n_chunks):
        topics = rng.choice(TOPICS, chunk_size)
        stems = np.where(rng.random((chunk_size, 30)) < 0.1, topics[:, None], "word")
        words = np.strings.add(stems, rng.integers(500, size=stems.shape).astype(str))
        yield [" ".join(document) for document in words], topics


vectorizer = HashingVectorizer(n_features=2**16)  # it has no vocabulary to fit
model = AdaGradClassifier()

for number, (documents, topics) in enumerate(read_chunks(13)):
    X = vectorizer.transform(documents)
    if number % 3 == 0 and number > 0:
        # The model has not seen this chunk yet, so it serves as a test set.
        print(f"accuracy after {number} chunks: {model.score(X, topics):.3f}")
    model.partial_fit(X, topics, classes=TOPICS)
print(f"mean loss of documents before they were learnt: {model.progressive_loss_:.3f}")
