import json
import logging
import math

import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import save_file
from talk import say

from threadkeep import Memory, build_graph
from threadkeep.models.embedding.bert_graph import build

WIDTH, HEADS = 16, 2
DENSE = {f"attention.{name}": (WIDTH, WIDTH) for name in ("self.query", "self.key", "self.value", "output.dense")}
DENSE |= {"intermediate.dense": (32, WIDTH), "output.dense": (WIDTH, 32)}
LAYER = "encoder.layer.0."


def random_weights():
    shapes = {f"embeddings.{name}_embeddings.weight": (9, WIDTH) for name in ("word", "position", "token_type")}
    for name, shape in DENSE.items():
        shapes |= {f"{LAYER}{name}.weight": shape, f"{LAYER}{name}.bias": shape[:1]}
    for name in ("embeddings", f"{LAYER}attention.output", f"{LAYER}output"):
        shapes |= {f"{name}.LayerNorm.{part}": (WIDTH,) for part in ("weight", "bias")}
    chance = np.random.default_rng(0)
    return {name: chance.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def bert_in_numpy(weights, ids):
    def dense(states, name):
        return states @ weights[f"{LAYER}{name}.weight"].T + weights[f"{LAYER}{name}.bias"]

    def norm(states, name):
        standard = (states - states.mean(-1, keepdims=True)) / states.std(-1, keepdims=True)
        return standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    states = norm(sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items()), "embeddings")
    parts = (np.split(dense(states, f"attention.self.{name}"), HEADS, axis=1) for name in ("query", "key", "value"))
    heads = []
    for query, key, value in zip(*parts, strict=True):
        shares = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
        heads.append(shares / shares.sum(-1, keepdims=True) @ value)
    states = norm(states + dense(np.hstack(heads), "attention.output.dense"), f"{LAYER}attention.output")
    wide = dense(states, "intermediate.dense")
    wide = wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    return norm(states + dense(wide, "output.dense"), f"{LAYER}output")


def test_the_built_graph_computes_what_bert_does(tmp_path):
    weights, ids = random_weights(), [3, 1, 4, 1, 5]
    save_file(weights, tmp_path / "weights")
    sizes = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": 1, "layer_norm_eps": 1e-12}
    (tmp_path / "config").write_text(json.dumps({"model_type": "bert", "hidden_act": "gelu", **sizes}))
    session = onnxruntime.InferenceSession(build(str(tmp_path / "weights"), str(tmp_path / "config")))
    assert session.run(None, {"input_ids": np.array([ids])})[0][0] == pytest.approx(
        bert_in_numpy(weights, ids), abs=0.05
    )


def test_the_setting_gives_meaning_in_and_across_languages(sqlite_db, monkeypatch):
    monkeypatch.setenv("THREADKEEP_EMBEDDER", "multilingual")
    said = ["Ich spiele seit Jahren Oboe.", "Falo inglês e francês.", "备用钥匙在鞋柜里", "The boiler is leaking."]
    asked = ["Welches Instrument spiele ich?", "Quais idiomas eu sei?", "Where is the spare key?", "锅炉漏水了吗"]
    with Memory(sqlite_db) as memory:
        memory.add("wp", [{"text": text} for text in said])
        assert [memory.search("wp", question)[0].text for question in asked] == said
        graph = build_graph(memory)
        assert "Oboe" in say(graph, asked[0])
        assert "„" not in say(graph, "Was ist meine Blutgruppe?", thread="t2")


def test_a_user_whom_the_default_cannot_read_is_told_once(sqlite_db, caplog):
    def notices(*texts):
        caplog.clear()
        with Memory(sqlite_db) as memory, caplog.at_level(logging.WARNING, "threadkeep"):
            graph = build_graph(memory)
            for text in texts:
                say(graph, text)
        return caplog.text.count("THREADKEEP_EMBEDDER=multilingual")

    assert notices("The ladder is in the shed.", "Where is the ladder?") == 0
    assert notices("Wo ist die Leiter?", "Wo ist der Hammer?") == 1
    assert notices("Wo ist die Säge?") == 0
