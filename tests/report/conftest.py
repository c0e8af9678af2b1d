import re
import shutil
import subprocess

import pytest
from constructed import crowd


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    return crowd(tmp_path_factory.mktemp("crowd"))


@pytest.fixture
def typeset(tmp_path):
    """Sets .tex files in an article with the packages that they name. Nothing may stick out. Returns the PDF."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")

    def call(paths, columns="onecolumn"):
        packages = re.search(r"\\usepackage\{.*\}", paths[0].read_text())[0]
        inputs = "\n".join(rf"\input{{{path}}}" for path in paths)
        article = rf"\documentclass[{columns}]{{article}}{packages}\begin{{document}}Text.{inputs}\end{{document}}"
        (tmp_path / "article.tex").write_text(article)
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "article.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        log = (tmp_path / "article.log").read_text(errors="replace")
        assert not re.findall(r"Overfull.*|Float too large.*|Missing character.*", log)
        return tmp_path / "article.pdf"

    return call
