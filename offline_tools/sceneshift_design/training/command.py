"""`sceneshift-design train`: train a Stride detector, or fine-tune one, and export it as int8."""

import argparse
import importlib.resources
import importlib.util
import math
from pathlib import Path

import numpy as np

from sceneshift.errors import BadInput
from sceneshift.system.storage import write_atomically
from sceneshift_design.labelling.teachers import DEFAULT_TEACHER, choose_teacher
from sceneshift_design.training.export import export
from sceneshift_design.training.figures import Figure, read_figures
from sceneshift_design.training.footage import read_footage
from sceneshift_design.training.growth import grow
from sceneshift_design.training.photos import Photo, read_photos, weighing
from sceneshift_design.training.recipes import mosaics_of
from sceneshift_design.training.shapes import SHAPES
from sceneshift_design.training.unlabelled import list_pictures, taught_photos
from sceneshift_design.training.weights import (
    Checkpoint,
    Weights,
    bundled_weights,
    load_checkpoint,
    load_weights,
    save_checkpoint,
    save_weights,
)

EXPORT_PICTURES = 128
CONTINUING_RATE = 0.3


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sequences", nargs="*", type=Path, metavar="SEQUENCE", help="labelled footage to train on")
    add("--photos", type=Path, metavar="ZIP", help="labelled photographs to train on, listed in an index.jsonl")
    add("--unlabelled", type=Path, metavar="FOLDER", help="pictures without boxes, for DETR to label")
    add("--figures", type=Path, metavar="ZIP", help="people from the `figures` command; a door detector needs them")
    add("--from", dest="start", metavar="WEIGHTS", help=f"start from {', '.join(SHAPES)} or a NAME.npz of your own")
    add("--shape", choices=SHAPES, help="the network to train from nothing, or to grow the one of --from into")
    add("--out", type=Path, default=Path("custom.tflite"), metavar="NAME.tflite", help="default: %(default)s")
    add("--minutes", type=float, default=10, help="length of the whole run; 0 only exports (default: %(default)s)")
    add("--resume", action="store_true", help="add to an interrupted command to continue from its checkpoint")
    add("--rate", type=float, help=f"scales the learning rates (default: 1, or {CONTINUING_RATE} with --from)")
    add("--batch", type=int, default=8, help="mosaics in a step (default: %(default)s)")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="default: %(default)s")
    add("--workers", type=int, default=0, help="extra processes that draw mosaics; a GPU needs several")
    add("--bfloat16", action="store_true", help="faster where the processor has bfloat16, far slower elsewhere")
    add("--seed", type=int, default=0, help="of the mosaics and the first weights (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    _check_arguments(args)
    weights_path, checkpoint_path = args.out.with_suffix(".npz"), args.out.with_suffix(".checkpoint.npz")
    if args.resume:
        checkpoint = load_checkpoint(checkpoint_path)
    else:
        if checkpoint_path.exists():
            raise BadInput(f"{checkpoint_path} holds an earlier run; add --resume, or choose another --out")
        for path in (args.out, weights_path):
            if path.exists():
                raise BadInput(f"{path} exists; remove it, or choose another --out")
        checkpoint = Checkpoint(_first_weights(args), {})
    photos, shape = _training_pictures(args), checkpoint.average.shape
    if shape.history and not args.figures:
        raise BadInput("a door detector needs --figures, which `sceneshift-design figures` makes")
    if shape.history and all(len(photo.boxes) for photo in photos):
        raise BadInput("a door detector needs some pictures of nobody, to place its figures in")
    figures = read_figures(args.figures) if args.figures else []
    if checkpoint.seconds < 60 * args.minutes:
        checkpoint = _train(checkpoint, photos, figures, args, checkpoint_path)
    mosaics = mosaics_of(shape, photos, np.random.default_rng(args.seed), figures=figures)
    model, agreement = export(checkpoint.average, [mosaics.draw().image for _ in range(EXPORT_PICTURES)])
    save_weights(weights_path, checkpoint.average)
    write_atomically(args.out, model)
    print(f"int8 differs from float by {agreement.score_error:.3f} in score and {agreement.box_error:.1%} at box edges")
    print(f"Wrote {args.out} and, for --from, {weights_path}")


def _check_arguments(args: argparse.Namespace) -> None:
    if not (args.sequences or args.photos or args.unlabelled):
        raise BadInput("there is nothing to train on; give a SEQUENCE, --photos or --unlabelled")
    if not (args.start or args.shape or args.resume):
        raise BadInput("give --from to continue from trained weights, or --shape to start from nothing")
    if args.out.suffix != ".tflite":
        raise BadInput(f"--out must end in .tflite, not {args.out}")
    if not args.out.parent.is_dir():
        raise BadInput(f"--out: there is no folder {args.out.parent}")
    for name, least in (("minutes", 0), ("rate", 0), ("batch", 1), ("workers", 0), ("seed", 0)):
        value = getattr(args, name)
        if value is not None and not least <= value < math.inf:
            raise BadInput(f"--{name} must be a number from {least} up, not {value}")
    if (args.minutes or args.shape) and importlib.util.find_spec("torch") is None:
        raise BadInput("training needs PyTorch; install the `train` extra: pip install '.[train]'")


def _first_weights(args: argparse.Namespace) -> Weights:
    trained = None
    if args.start in SHAPES:
        trained = bundled_weights(args.start)
    elif args.start:
        if not Path(args.start).exists():
            raise BadInput(f"--from {args.start} is neither a file nor one of {', '.join(SHAPES)}")
        trained = load_weights(Path(args.start))
    # A network keeps its name when its blocks are pruned, and users' own may descend from a wider one.
    wanted = SHAPES.get(args.shape)
    if trained and (not wanted or (trained.shape.widths, trained.shape.history) == (wanted.widths, wanted.history)):
        return trained
    from sceneshift_design.training.net import fresh_weights

    fresh = fresh_weights(SHAPES[args.shape], args.seed)
    return grow(trained, fresh) if trained else fresh


def _training_pictures(args: argparse.Namespace) -> list[Photo]:
    """The footage is drawn as often as the photographs, and each sequence as often as any other."""
    photos = read_photos(args.photos) if args.photos else []
    if args.unlabelled:
        photos += taught_photos(list_pictures(args.unlabelled), choose_teacher(DEFAULT_TEACHER))
    total = sum(photo.weight for photo in photos) or 1
    for path in args.sequences:
        photos += weighing(read_footage(path), total / len(args.sequences))
    if not any(len(photo.boxes) for photo in photos):
        raise BadInput("no person is labelled in any of the pictures")
    return photos


def _train(
    checkpoint: Checkpoint, photos: list[Photo], figures: list[Figure], args: argparse.Namespace, path: Path
) -> Checkpoint:
    from sceneshift_design.training.loop import Plan, train

    rate = args.rate if args.rate is not None else CONTINUING_RATE if args.start else 1
    plan = Plan(60 * args.minutes, rate, args.batch, args.device, args.workers, args.bfloat16, args.seed)
    for progress in train(checkpoint, photos, plan, figures=figures):
        checkpoint = progress.checkpoint
        save_checkpoint(path, checkpoint)
        print(
            f"minute {checkpoint.seconds / 60:.1f} of {args.minutes:g}, step {checkpoint.steps}: "
            f"score loss {progress.score_loss:.3f}, box loss {progress.box_loss:.3f}",
            flush=True,
        )
    return checkpoint
