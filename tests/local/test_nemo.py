"""Against the real toolkit, on small checkpoints that it builds with seeded, untrained weights.

Their text is nonsense, but it changes with the audio, so it shows whether we feed a model exactly
as NeMo does.
"""

from importlib.util import find_spec

import numpy as np
import pytest

from captionbench.harness.audio import join
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import InputError
from captionbench.streamers.local import nemo
from tests.support.hosted import play_once, silence

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("nemo"), reason="needs the nemo extra"),
]
MODULES = "nemo.collections.asr.modules"
WIDTH = 32
CACHE_AWARE = {
    "att_context_size": [[70, 6], [70, 1], [70, 0]],
    "att_context_style": "chunked_limited",
    "causal_downsampling": True,
    "conv_context_size": "causal",
}


def write_tokenizer(folder, symbols=()):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the quick brown fox jumps over the lazy dog at gate nine"] * 9),
        model_prefix=str(folder / "tokenizer"),
        model_type="bpe",
        vocab_size=48,
        user_defined_symbols=list(symbols),
        minloglevel=2,
    )
    (folder / "vocab.txt").write_bytes((folder / "tokenizer.vocab").read_bytes())


def build(folder, head, encoder, normalize="NA", symbols=()):
    import torch
    from nemo.collections.asr import models
    from omegaconf import OmegaConf

    write_tokenizer(folder, symbols)
    config = {
        "sample_rate": 16_000,
        "tokenizer": {"dir": str(folder), "type": "bpe"},
        "preprocessor": {
            "_target_": f"{MODULES}.AudioToMelSpectrogramPreprocessor",
            **{"features": 80, "window_size": 0.025, "n_fft": 512, "normalize": normalize},
        },
        "encoder": {
            "_target_": f"{MODULES}.ConformerEncoder",
            **{"feat_in": 80, "n_layers": 2, "d_model": WIDTH, "conv_kernel_size": 9},
            **{"subsampling": "dw_striding", "subsampling_factor": 8},
            **{"subsampling_conv_channels": WIDTH, "conv_norm_type": "layer_norm"},
            **encoder,
        },
    }
    if head == "ctc":
        kind = models.EncDecCTCModelBPE
        config["decoder"] = {
            "_target_": f"{MODULES}.ConvASRDecoder",
            **{"feat_in": WIDTH, "num_classes": -1, "vocabulary": []},
        }
    else:
        kind = models.EncDecRNNTBPEModel
        config |= {
            "model_defaults": {"enc_hidden": WIDTH, "pred_hidden": WIDTH},
            "decoder": {
                "_target_": f"{MODULES}.RNNTDecoder",
                "prednet": {"pred_hidden": WIDTH, "pred_rnn_layers": 1},
            },
            "joint": {
                "_target_": f"{MODULES}.RNNTJoint",
                "jointnet": {"joint_hidden": WIDTH, "activation": "relu"},
            },
            "decoding": {"strategy": "greedy_batch", "greedy": {"max_symbols": 2}},
        }
    torch.manual_seed(0)
    model = kind(OmegaConf.create(config))
    for name, weight in model.named_parameters():
        if (
            name.endswith("bias") or ".bias_" in name
        ):  # or they drown the audio, and text is constant
            torch.nn.init.zeros_(weight)
    model.save_to(str(folder / "small.nemo"))
    return str(folder / "small.nemo")


@pytest.fixture(scope="module", params=[("rnnt", "NA"), ("ctc", "NA"), ("ctc", "per_feature")])
def checkpoint(request, tmp_path_factory):
    head, normalize = request.param
    return build(tmp_path_factory.mktemp(head), head, CACHE_AWARE, normalize)


def load(checkpoint, options=None, **spec):
    spec = EndpointSpec("n", "nemo", checkpoint, **spec)
    return nemo.load(spec, nemo.Options(**options or {}), lambda _line: None)


def stream_as_nemo_does(model, samples):
    """The loop of NeMo's cache-aware streaming example, which has the whole clip beforehand."""
    import torch
    from nemo.collections.asr.parts.utils.streaming_utils import CacheAwareStreamingAudioBuffer

    online = model.cfg.preprocessor.normalize == "per_feature"
    buffer = CacheAwareStreamingAudioBuffer(model, online_normalization=online)
    buffer.append_audio(samples)
    caches = model.encoder.get_initial_cache_state(batch_size=1)
    predictions = hypotheses = None
    for step, (chunk, length) in enumerate(buffer):
        with torch.inference_mode():
            predictions, _, *caches, hypotheses = model.conformer_stream_step(
                chunk,
                length,
                *caches,
                keep_all_outputs=buffer.is_buffer_empty(),
                previous_hypotheses=hypotheses,
                previous_pred_out=predictions,
                drop_extra_pre_encoded=step and model.encoder.streaming_cfg.drop_extra_pre_encoded,
            )


def stream_live(model, samples):
    from captionbench.streamers.local.nemo_streaming import ChunkDecoder, Features

    decoder = ChunkDecoder(model, Features(model))
    for end in [*range(320, len(samples), 320), len(samples)]:
        decoder.advance(samples[:end], ended=end == len(samples))


def steps_of(stream, model, samples):
    """The features that went into each step, and the text that came out."""
    features, texts = [], []

    def step(processed_signal, *arguments, **options):
        result = type(model).conformer_stream_step(model, processed_signal, *arguments, **options)
        features.append(processed_signal.numpy())
        texts.append(result[1][0].text)
        return result

    model.conformer_stream_step = step
    stream(model, samples)
    return np.concatenate(features, axis=-1), texts


@pytest.mark.parametrize("lookahead", [0, 1, 6])
def test_live_chunks_equal_nemos_own_in_features_and_text_at_every_step(
    checkpoint, phrase, lookahead
):
    streamer = load(checkpoint, {"lookahead": lookahead})
    model = streamer._model
    our_features, our_texts = steps_of(stream_live, model, phrase)
    features, texts = steps_of(stream_as_nemo_does, model, phrase)
    np.testing.assert_allclose(our_features, features, atol=1e-3)
    assert our_texts == texts
    assert texts[-1]
    assert streamer.settings["chunk_ms"] == 80 * (lookahead + 1)


def test_the_checkpoints_text_depends_on_the_audio(checkpoint, phrase):
    model = load(checkpoint, {"lookahead": 0})._model
    backwards = phrase[::-1].copy()
    assert steps_of(stream_live, model, phrase)[1] != steps_of(stream_live, model, backwards)[1]


def test_each_pause_gives_a_final_after_its_partials(checkpoint, phrase):
    samples = join([phrase, silence(2), phrase, silence(1)])
    captions = list(load(checkpoint).captions(iter(np.array_split(samples, 300))))
    assert [caption.segment for caption in captions if caption.final] == [0, 1]
    assert {caption.segment for caption in captions if not caption.final} == {0, 1}


def test_a_word_list_boosts_its_phrases(checkpoint, phrase):
    def text(**spec):
        (caption,) = load(checkpoint, {"vocabulary_weight": 20}, batch=True, **spec).captions(
            iter([phrase])
        )
        return caption.text

    assert "fox" not in text()
    assert "fox" in text(vocabulary=("fox",))


@pytest.mark.parametrize("vocabulary", [(), ("fox",)])
def test_a_language_tag_is_no_word(vocabulary, tmp_path, phrase):
    checkpoint = build(tmp_path, "rnnt", CACHE_AWARE, symbols=["<en-US>"])
    model = load(checkpoint, vocabulary=vocabulary)._model
    model.joint.joint_net[-1].bias.data[model.tokenizer.token_to_id("<en-US>")] = 1000
    assert steps_of(stream_live, model, phrase)[1][-1] == ""
    model.decoding.set_strip_lang_tags(False)
    assert "<en-US>" in steps_of(stream_live, model, phrase)[1][-1]


def test_a_lookahead_that_the_model_was_not_trained_with_is_refused(checkpoint):
    with pytest.raises(InputError, match="choose from 0, 1, 6"):
        load(checkpoint, {"lookahead": 3})


async def test_an_offline_model_gives_nemos_own_transcript_in_its_process(tmp_path, phrase):
    from nemo.collections.asr.models import ASRModel

    from captionbench.harness.audio import from_pcm, to_pcm

    path = build(tmp_path, "rnnt", {}, "per_feature")
    samples = from_pcm(to_pcm(phrase))
    _, viewer = await play_once(EndpointSpec("n", "nemo", path, batch=True), samples)
    (expected,) = ASRModel.restore_from(path).transcribe([samples], verbose=False)
    assert viewer.text == expected.text.strip() != ""
    assert load(path).route == "segmented"
