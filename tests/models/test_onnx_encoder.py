import numpy as np

from threadkeep.models.embedding.onnx_encoder import OnnxEncoder
from threadkeep.settings import DEFAULT_EMBEDDER


def test_a_question_that_was_just_searched_for_is_stored_with_the_same_vector_and_no_second_run(monkeypatch):
    encoder, texts, runs = OnnxEncoder(DEFAULT_EMBEDDER), ["Good day.", "Where is the key?", "It is under the mat."], []
    expected, run = encoder.embed_documents(texts), encoder._run
    encoder.embed_query(texts[1])
    monkeypatch.setattr(encoder, "_run", lambda tokens: runs.extend(tokens) or run(tokens))
    assert np.array_equal(encoder.embed_documents(texts), expected)
    assert len(runs) == 2
