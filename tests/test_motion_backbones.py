"""The sampler on diffusers' own SVD and Wan classes, tiny and with random weights."""

import importlib
import multiprocessing
import shutil
import sys
import time
from contextlib import ExitStack, closing
from contextvars import copy_context
from dataclasses import replace
from types import SimpleNamespace

import diffusers
import numpy as np
import pytest
import torch
import transformers
from gradio.context import LocalContext
from lent_gpu import Spaces
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from app.studio.workspace import Workspace
from pipelines.errors import InputError, JostleError
from pipelines.events import Stopwatch
from pipelines.export.spool import new_spool
from pipelines.media import write_png
from pipelines.motion import backbone, cost, engine, memory, svd, wan
from pipelines.motion.backbone import MODELS, Condition, noised
from pipelines.motion.borrowing import run
from pipelines.motion.sampler import Hold, refining, sample, touched
from pipelines.scene import parse_scene

WIDTH, HEIGHT, STEPS = 64, 32, 3
CPU = torch.device("cpu")
PROMPT = "a duck"


def tiny_svd():
    unet = diffusers.UNetSpatioTemporalConditionModel(
        block_out_channels=(32, 32),
        layers_per_block=1,
        down_block_types=("CrossAttnDownBlockSpatioTemporal", "DownBlockSpatioTemporal"),
        up_block_types=("UpBlockSpatioTemporal", "CrossAttnUpBlockSpatioTemporal"),
        cross_attention_dim=8,
        num_attention_heads=2,
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=24,
    )
    vae = diffusers.AutoencoderKLTemporalDecoder(
        block_out_channels=(32,) * 4, down_block_types=("DownEncoderBlock2D",) * 4
    )
    sizes = {"hidden_size": 8, "projection_dim": 8, "intermediate_size": 8, "num_attention_heads": 2}
    encoder = transformers.CLIPVisionModelWithProjection(transformers.CLIPVisionConfig(num_hidden_layers=1, **sizes))
    scheduler = diffusers.EulerDiscreteScheduler(
        prediction_type="v_prediction",
        timestep_type="continuous",
        timestep_spacing="leading",
        use_karras_sigmas=True,
        sigma_min=0.002,
        sigma_max=700.0,
        steps_offset=1,
    )
    return diffusers.StableVideoDiffusionPipeline(vae, encoder, unet, scheduler, transformers.CLIPImageProcessor())


def tiny_wan():
    """As published: under the text-to-video pipeline's name, and with UniPC."""
    vae = diffusers.AutoencoderKLWan(
        base_dim=4,
        z_dim=4,
        dim_mult=[1, 1, 1, 1],
        num_res_blocks=1,
        is_residual=True,
        in_channels=12,
        out_channels=12,
        patch_size=2,
        scale_factor_spatial=16,
        latents_mean=[0.3, -0.2, 0.1, 0.0],
        latents_std=[0.5, 0.7, 1.2, 0.4],
    )
    transformer = diffusers.WanTransformer3DModel(
        num_attention_heads=2, attention_head_dim=12, in_channels=4, out_channels=4, text_dim=8, ffn_dim=8, num_layers=1
    )
    words = Tokenizer(models.WordLevel({"<pad>": 0, "?": 1, "a": 2, "duck": 3, "camera": 4}, "?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    config = transformers.UMT5Config(vocab_size=5, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1)
    return diffusers.WanPipeline(
        tokenizer=transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>"),
        text_encoder=transformers.UMT5EncoderModel(config),
        vae=vae,
        transformer=transformer,
        scheduler=diffusers.UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True),
        expand_timesteps=True,
    )


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        tiny_svd().save_pretrained(root / "svd", variant="fp16")
        tiny_wan().save_pretrained(root / "wan")
    return root


@pytest.fixture(scope="module", params=["svd", "wan"])
def case(request, folders):
    """Our adapter and the stock pipeline on the same weights, with a video whose frames all differ."""
    name = request.param
    if name == "svd":
        stock = diffusers.StableVideoDiffusionPipeline.from_pretrained(folders / name, variant="fp16")
        model, frames = svd.Svd(MODELS[name], stock, CPU), 3
        options = {"fps": 9, "motion_bucket_id": svd.MOTION_BUCKET}
    else:
        scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=wan.SHIFT)
        stock = diffusers.WanImageToVideoPipeline.from_pretrained(folders / name, scheduler=scheduler)
        model, frames = wan.Wan(MODELS[name], stock, CPU), 9
        options = {"prompt": f"{PROMPT} {wan.FIXED_CAMERA}", "negative_prompt": wan.UNWANTED}
    video = np.random.default_rng(0).integers(0, 256, (frames, HEIGHT, WIDTH, 3), np.uint8)
    options |= {"width": WIDTH, "height": HEIGHT, "num_frames": frames, "num_inference_steps": STEPS}
    condition = Condition(video[0], frames, 9, PROMPT)
    return SimpleNamespace(
        name=name,
        model=model,
        stock=stock,
        options=options,
        video=video,
        latents=model.encode(video),
        condition=condition,
        denoise=model.denoiser(condition, seeded()),
    )


def seeded():
    return torch.Generator().manual_seed(1)


def noise_like(latents):
    return torch.randn(latents.shape, generator=torch.Generator().manual_seed(2))


def test_with_nothing_held_the_sampler_is_the_stock_pipeline(case):
    noise, theirs = noise_like(case.latents), []
    their_layout = (lambda x: x) if case.name == "svd" else (lambda x: x.transpose(0, 1))

    def note(_, step, timestep, tensors):
        theirs.append(their_layout(tensors["latents"][0]))
        return {}

    frames = case.stock(
        Image.fromarray(case.video[0]),
        latents=their_layout(noise)[None],
        generator=seeded(),
        callback_on_step_end=note,
        output_type="np",
        **case.options,
    ).frames[0]
    levels = case.model.levels(STEPS)
    ours = list(sample(case.denoise, levels, noise, case.latents))
    for own, other, level in zip(ours, theirs, [*levels[1:], 0], strict=True):
        if case.name == "svd":  # EDM's latents are clean + σ noise.
            torch.testing.assert_close(own, other * (1 - level), atol=2e-4, rtol=0)
        else:  # The stock pipeline replaces its first frame only at the end.
            torch.testing.assert_close(own[1:], other[1:], atol=2e-4, rtol=0)
    assert frames.std() > 0.02
    assert np.abs(case.model.decode(ours[-1]) - 255 * frames).max() < 0.6


def test_with_everything_held_the_reference_comes_back(case):
    hold = Hold(torch.ones_like(case.latents[:, :1], dtype=torch.bool))
    *_, last = sample(case.denoise, case.model.levels(STEPS), noise_like(case.latents), case.latents, [hold])
    assert torch.equal(last, case.latents)


def test_the_network_is_given_held_cells_as_the_stock_scheduler_noises_them(case):
    noise, given = noise_like(case.latents), []
    cells = noise[:, :1] > 0
    network = case.stock.unet if case.name == "svd" else case.stock.transformer
    with network.register_forward_pre_hook(lambda _, arguments: given.append(arguments[:2])):
        list(sample(case.denoise, case.model.levels(STEPS), noise, case.latents, [Hold(cells)]))
    scheduler = type(case.stock.scheduler).from_config(case.stock.scheduler.config)
    for step, (seen, timestep) in zip(range(STEPS), given[::2], strict=True):
        scheduler.set_timesteps(STEPS)
        due = scheduler.timesteps[step : step + 1]
        if case.name == "svd":
            wanted = scheduler.scale_model_input(scheduler.add_noise(case.latents[None], noise[None], due), due)[0]
            latents, timesteps = seen[0, :, :4], due[0]
        else:
            wanted = scheduler.scale_noise(case.latents[None], due, noise[None])[0]
            wanted[0] = case.latents[0]
            latents, timesteps = seen[0].transpose(0, 1), torch.cat([torch.zeros(2), due.expand(4)])[None]
        torch.testing.assert_close(latents * cells, wanted * cells, atol=1e-4, rtol=0)
        torch.testing.assert_close(timestep, timesteps)


def test_a_mask_in_one_frame_holds_the_latent_frame_that_it_first_changes(case):
    for frame in range(len(case.video)):
        masks, video = np.zeros(case.video.shape[:3], np.bool_), case.video.copy()
        masks[frame, 3, -5] = True
        video[frame] = 255 - video[frame]
        changed = (case.model.encode(video) != case.latents).flatten(1).any(1)
        cells = touched(masks, case.latents, case.model.traits.frames_per_latent)
        assert cells.nonzero().tolist() == [[int(changed.int().argmax()), 0, 0, cells.shape[3] - 1]]


def test_svd_decodes_what_it_encodes_at_the_same_scale(folders):
    stock = diffusers.StableVideoDiffusionPipeline.from_pretrained(folders / "svd", variant="fp16")
    model, video = svd.Svd(MODELS["svd"], stock, CPU), np.full((1, 16, 16, 3), 200, np.uint8)
    with torch.no_grad():
        direct = stock.vae(torch.full((1, 3, 16, 16), 200 / 127.5 - 1)).sample[0].permute(1, 2, 0).clamp(-1, 1)
    assert np.abs(model.decode(model.encode(video))[0] - (direct.numpy() + 1) * 127.5).max() < 0.6


def test_refine_starts_and_lets_go_at_the_steps_of_time_to_move(case):
    first, last = {"svd": (16, 21), "wan": (3, 7)}[case.name]
    levels = case.model.levels(50)
    assert (levels[first], levels[last]) == pytest.approx(case.model.traits.refine_levels, abs=1e-3)


@pytest.mark.parametrize("steps", [1, 4, 50])
def test_refine_holds_the_objects_early_and_the_background_throughout(steps):
    levels, release = refining(np.linspace(1, 0, steps, endpoint=False).tolist(), (0.9, 0.6), 0.5)
    assert (levels[0], release) == (0.9, 0.6)
    draft, given = torch.ones(1, 1, 1, 3), []
    noise, (background, objects, _) = noise_like(draft), torch.eye(3, dtype=torch.bool)

    def denoise(latents, level):
        given.append((latents == noised(draft, noise, level)).flatten().tolist())
        return -draft

    holds = [Hold(background), Hold(objects, release)]
    *_, last = sample(denoise, levels, noise, draft, holds, from_reference=True)
    assert given == [[True, level >= release, level == 0.9] for level in levels]
    assert last.flatten().tolist() == pytest.approx([1, -1, -1])


def test_the_weight_turns_an_error_in_latents_into_the_usual_one_in_noise():
    clean, noise, estimate, level = 0.3, -1.2, 0.8, 0.7
    estimated_noise = (noised(clean, noise, level) - (1 - level) * estimate) / level
    share = level**2 / (level**2 + (1 - level) ** 2)
    assert backbone.weight(level) * (clean - estimate) == pytest.approx(share * (estimated_noise - noise))


def test_a_model_loads_from_a_folder_and_works_in_little_memory(case, folders, monkeypatch):
    monkeypatch.setenv(f"JOSTLE_{case.name.upper()}", str(folders / case.name))
    monkeypatch.setattr(memory, "free_bytes", lambda _: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    model = backbone.load(case.name)
    assert backbone.load(case.name) is model
    backbone.unload()
    for part in model._pipeline.components.values():
        if isinstance(part, torch.nn.Module) and part is not getattr(
            model._pipeline, "vae" if case.name == "svd" else "", 0
        ):
            memory.stream(part, CPU)
    estimate = model.denoiser(case.condition, seeded())(case.latents, 0.5)
    torch.testing.assert_close(estimate, case.denoise(case.latents, 0.5), atol=0.1, rtol=0)
    wide = np.tile(case.video[:5, :16], (1, 1, 1 if case.name == "svd" else 9, 1))
    assert model.decode(model.encode(wide)).shape == wide.shape
    assert case.name == "svd" or model._vae.use_tiling


def test_a_damaged_or_wrong_model_is_named(folders, tmp_path):
    with pytest.raises(InputError, match="not Wan"):
        wan.load(MODELS["wan"], folders / "svd")
    shutil.copytree(folders / "svd", tmp_path, dirs_exist_ok=True)
    next(tmp_path.glob("unet/*.safetensors")).write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        svd.load(MODELS["svd"], tmp_path)


@pytest.mark.parametrize(
    ("free", "chosen"),
    [(40, "stay stay stay"), (23, "visit visit visit"), (11.5, "stream stream visit"), (7, "stream stream stream")],
)
def test_less_free_memory_offloads_more(free, chosen):
    assert memory.places([10, 11.4, 2.8], [6, 1, 6.5], free) == chosen.split()


def test_parts_that_visit_the_gpu_take_turns(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda _: 600)
    first, second, moves = torch.nn.Linear(10, 10), torch.nn.Linear(10, 10), []
    for part in (first, second):
        monkeypatch.setattr(part, "to", lambda device, part=part: moves.append((part, str(device))))
    use = memory.Offloader({first: 100, second: 100}, torch.device("cuda"))
    for part in (first, first, second, first):
        use(part)
    assert moves == [(first, "cuda"), (first, "cpu"), (second, "cuda"), (second, "cpu"), (first, "cuda")]


def test_svd_works_in_the_half_precision_of_a_gpu(folders):
    video, estimates = np.random.default_rng(0).integers(0, 256, (2, HEIGHT, WIDTH, 3), np.uint8), []
    for dtype in (torch.float32, torch.float16):
        stock = diffusers.StableVideoDiffusionPipeline.from_pretrained(folders / "svd", variant="fp16", dtype=dtype)
        model = svd.Svd(MODELS["svd"], stock, CPU)
        estimates.append(model.denoiser(Condition(video[0], 2, 7), seeded())(model.encode(video), 0.99))
        assert (model.decode(estimates[-1][..., :2, :2]).shape, stock.vae.dtype) == ((2, 16, 16, 3), dtype)
    torch.testing.assert_close(*estimates, atol=0.05, rtol=0)


@pytest.fixture
def zero_gpu(case, folders, monkeypatch):
    """The case's model, at a tiny size, loaded as a ZeroGPU Space loads it."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("ZeroGPU forks, and this system cannot")
    small = {"sizes": ((WIDTH, HEIGHT),), "multiple": 32, "frames": range(5, 6), "steps": 2}
    monkeypatch.setitem(MODELS, case.name, replace(MODELS[case.name], **small))
    monkeypatch.setitem(sys.modules, "spaces", spaces := Spaces())
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(backbone, "resident", {})
    for module in (backbone, cost):
        monkeypatch.setattr(module, "ZERO_GPU", True)
    monkeypatch.setattr(cost, "_operations_per_second", cost._operations_per_second.__wrapped__)
    monkeypatch.setenv(f"JOSTLE_{case.name.upper()}", str(folders / case.name))
    monkeypatch.setenv("JOSTLE_ALLOW_BACKBONES", case.name)
    monkeypatch.setenv("JOSTLE_PUBLIC", "1")
    module = importlib.import_module("app.studio.zero_gpu")
    assert backbone.choose().name == "intragen"
    module.load_backbone()
    yield SimpleNamespace(spaces=spaces, module=module, borrowed=backbone.load())
    del sys.modules[module.__name__]
    backbone.unload()


def take_of(scene):
    """A take's frames, and how often there was news of its progress."""
    with ExitStack() as files:
        setting = engine.set_up(scene, files, Stopwatch(), takes=1)
        try:
            while True:
                next(setting)
        except StopIteration as end:
            news = list(end.value.sample(3, take := new_spool(files), stage="Sampling"))
        return np.array(list(take)), [progress.done for progress in news]


def test_a_borrowed_gpu_gives_the_same_take_in_two_turns_of_the_visitors(case, zero_gpu, tmp_path, monkeypatch):
    write_png(tmp_path / "photo.png", case.video[0])
    write_png(tmp_path / "thing.png", np.pad(np.full((8, 8, 4), 255, np.uint8), ((2, 2), (2, 2), (0, 0))))
    thing = {"image": "thing.png", "at": [30, 16], "width": 8}
    wishes = {"engine": "motion", "motion": {"method": "interact"}, "frames": 4}
    scene = parse_scene({"background": "photo.png", "objects": [thing], **wishes}, folder=tmp_path)
    with closing(zero_gpu.module.QuotaRunner()) as runner:
        asking, visitor = copy_context(), Workspace.resume("")
        asking.run(LocalContext.request.set, "their request")
        job = runner.job(visitor, asking.run(runner.start, visitor, lambda _: take_of(scene)))
        while not job.over:
            time.sleep(0.02)
    frames, news = job.status(0)["result"]
    (first, encoding), (second, sampling) = zero_gpu.spaces.calls
    assert first == second == "their request"
    assert 0 < encoding < sampling < 60
    assert news == [0, 1, 2]
    monkeypatch.setitem(backbone.resident, case.name, zero_gpu.borrowed.model)
    assert np.abs(take_of(scene)[0].astype(int) - frames).max() <= 1


def fail(model, kind):
    yield
    raise kind("the words")


def test_a_borrowed_gpu_serves_distillation_and_explains_its_failures(case, zero_gpu):
    borrowed, other = zero_gpu.borrowed, {"svd": "wan", "wan": "svd"}[case.name]
    torch.testing.assert_close(borrowed.encode(case.video[:1]), borrowed.model.encode(case.video[:1]))
    denoise = borrowed.denoiser(case.condition, seeded())
    assert torch.equal(denoise(case.latents, 0.5), denoise(case.latents, 0.5))
    for kind, words in ((InputError, "the words"), (torch.OutOfMemoryError, "ran out of memory")):
        with pytest.raises(JostleError, match=words):
            list(run(borrowed, fail, kind))
    with pytest.raises(InputError, match=f"has not loaded .*; choose {case.name} or intragen"):
        backbone.load(other)
    zero_gpu.spaces.quota = 1
    with pytest.raises(JostleError, match="exceeded your ZeroGPU quota; fewer"):
        borrowed.decode(case.latents)
