"""Downloads a model's files and converts them, once, into the models directory."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from safetensors import SafetensorError

from tightcut.errors import ModelError, TightcutError
from tightcut.models.integrity import create_manifest, find_damaged_file, has_manifest
from tightcut.models.registry import ModelSpec
from tightcut.support import progress


class DamagedModelError(ModelError):
    """A model's files are on disk, but are damaged, or cannot be converted or loaded."""

    code = "model_damaged"


def ensure_model(spec: ModelSpec, *, should_retry: bool = True) -> Path:
    """Return the directory of the model `spec`, after downloading and converting it if necessary.

    If `should_retry` is false, the first network or server error for a file's metadata is final.
    """
    directory = spec.directory
    if directory.is_dir():
        return directory
    from filelock import FileLock

    download_directory = directory.with_name(f".{spec.name}.download")
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_name(f".{spec.name}.lock")):
            if not directory.is_dir():  # Another process may have held the lock.
                source_paths = _fetch_source_files(spec, download_directory, should_retry)
                _convert_model(spec, source_paths)
                shutil.rmtree(download_directory, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"Cannot store the model {spec.repository} in {directory.parent}: "
            f"{error.strerror or error}.",
            hint="Free some disk space there, or set TIGHTCUT_MODELS to another directory.",
        ) from error
    return directory


def load_model[T](
    model_factory: Callable[[Path], T], model_directory: Path, *, is_external: bool = False
) -> T:
    """Return `model_factory(model_directory)`, or raise DamagedModelError if a file is damaged.

    `is_external` says that the directory is the user's own, which gets no manifest and cannot be
    downloaded again.
    """
    if is_external:
        hint = "Copy the whole model there again."
    else:
        hint = "Delete that directory, and the model is downloaded again."
    message = f"The model in {model_directory} is damaged or incomplete"
    if damaged_path := find_damaged_file(model_directory):
        raise DamagedModelError(f"{message} ({damaged_path.name}).", hint=hint)
    try:
        model = model_factory(model_directory)
    except (ImportError, MemoryError, TightcutError):
        raise
    except Exception as error:  # The runtimes' errors have no common base class.
        raise DamagedModelError(f"{message}.", hint=hint) from error
    if not is_external and not has_manifest(model_directory):
        create_manifest(model_directory)
    return model


def _convert_model(spec: ModelSpec, source_paths: Mapping[str, Path]) -> None:
    """Convert the publisher's files in `source_paths`, and create `spec.directory` atomically."""
    temporary_directory = spec.directory.with_name(f".{spec.name}.draft")
    shutil.rmtree(temporary_directory, ignore_errors=True)  # A killed run may have left it.
    try:
        temporary_directory.mkdir()
        with progress.track_stage(f"Converting {spec.repository}, once", 1) as advance:
            spec.converter(source_paths, temporary_directory)
            if damaged_path := find_damaged_file(temporary_directory):
                raise ValueError(f"a part of {damaged_path.name} is blank")
            create_manifest(temporary_directory)
            advance(1)
        temporary_directory.rename(spec.directory)
    except (SafetensorError, KeyError, ValueError) as error:
        weights_path = source_paths[spec.file_names[-1]]
        raise DamagedModelError(
            f"The files of {spec.repository} are damaged or of another model ({error}).",
            hint=f"Remove them from {weights_path.parent} and download them again.",
        ) from error
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _fetch_source_files(
    spec: ModelSpec, download_directory: Path, should_retry: bool
) -> dict[str, Path]:
    """Return the paths of the publisher's files for `spec`, by name.

    Files in the user's Hugging Face cache are used in place. The others are downloaded to
    `download_directory`.
    """
    if spec.is_local:
        return {name: Path(spec.repository, name) for name in spec.file_names}
    from tightcut.models.hub import download_files, find_in_hub_cache

    paths = {
        name: find_in_hub_cache(spec, name) or download_directory / Path(name).name
        for name in spec.file_names
    }
    missing_paths = {name: path for name, path in paths.items() if not path.exists()}
    if not missing_paths:
        return paths
    try:
        download_files(spec, missing_paths, should_retry=should_retry)
    except TightcutError:
        raise  # The user has cancelled the job.
    except Exception as error:  # The hub's client does not wrap the errors of its transport.
        if isinstance(error, OSError) and error.errno:
            raise  # A file system error, which `ensure_model` reports.
        cause = (str(error) or type(error).__name__).splitlines()[0].rstrip(".")
        raise ModelError(
            f"Cannot download the model {spec.repository}, which is needed once: {cause}.",
            hint="Check the network and run again; the download resumes where it stopped. With no "
            f"network, copy another computer's models directory to {download_directory.parent}.",
        ) from error
    return paths
