"""The one rule for the name of an output: the file has the format that its suffix says.

A suffix that stands for no format, such as .model, or none at all, leaves the choice to the writer.
"""

from typing import NamedTuple

from fastlm._base.errors import SettingError
from fastlm.io.files import PathLike, check_path, display_name, format_suffix, is_compressed


class OutputFormat(NamedTuple):
    name: str  # as it stands before the word "format"
    suffixes: tuple[str, ...]  # messages suggest the first
    is_compressible: bool = True


FASTLM = OutputFormat("fastlm's uncompressed", (".fastlm", ".safetensors"), False)
NUMPY = OutputFormat("NumPy's uncompressed", (".npy",), False)
PARQUET = OutputFormat("Parquet", (".parquet", ".pq"), False)
WORD2VEC_TEXT = OutputFormat("word2vec text", (".txt", ".vec"))
WORD2VEC_BINARY = OutputFormat("word2vec binary", (".bin",))
FASTTEXT = OutputFormat("fastText's", (".bin",))
FASTTEXT_QUANTISED = OutputFormat("fastText's quantised", (".ftz", ".bin"))
STANFORD_CELLS = OutputFormat("Stanford's binary", (".bin",))
ARPA = OutputFormat("ARPA", (".arpa", ".txt"))
TEXT = OutputFormat("plain text", (".txt",))
JSON = OutputFormat("JSON", (".json", ".txt"))
JSON_LINES = OutputFormat("JSON lines", (".jsonl", ".ndjson", ".txt"))

# The suffixes that stand for a format, whether or not fastlm writes it.
_KNOWN_SUFFIXES = """
    .fastlm .safetensors .txt .vec .bin .ftz .arpa .klm .fifu .magnitude .kv .mm .mtx
    .npy .npz .pt .pth .onnx .gguf .h5 .hdf5 .keras .mat .rds .pkl .pickle .joblib
    .json .jsonl .ndjson .xml .yaml .yml .toml .html .htm .pdf .docx .png .jpg .jpeg .svg
    .csv .tsv .xls .xlsx .ods .parquet .arrow .feather .orc .avro .db .sqlite
    .zip .tar .tgz .7z .rar .gz .gzip .bz2 .xz .lzma .zst .zstd .lz4 .br
"""


def choose_format(path: PathLike, *formats: OutputFormat, advice: str = "") -> OutputFormat:
    """Return the first of a writer's `formats` that the name allows, or refuse the name."""
    check_path(path)
    suffix = format_suffix(path)
    is_free = suffix not in _KNOWN_SUFFIXES.split()
    for candidate in formats:
        can_write = candidate.is_compressible or not is_compressed(path)
        if can_write and (is_free or suffix in candidate.suffixes):
            return candidate
    endings = ", or ".join(f"{choice.suffixes[0]} for {choice.name} format" for choice in formats)
    raise SettingError(
        f"cannot write {display_name(path)} in the format that its suffix stands for: "
        f"end it in {endings}{advice and '. '}{advice}"
    )
