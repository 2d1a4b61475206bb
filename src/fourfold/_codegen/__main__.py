from pathlib import Path

from fourfold._codegen import generate_files

for path, text in generate_files().items():
    Path(path).write_text(text, encoding="utf-8")
