"""What MkDocs adds to the pages: an API reference for every public name, and the examples."""

from pathlib import Path

import griffe
from mkdocs.structure.files import File

import sevenfold

ROOT = Path(__file__).parents[1]
# Public, but imported from their own packages.
NOT_AT_THE_TOP = {
    "assess": "ErrorEstimate LearningCurve SelectionCurves",
    "auto": "AutoImageClassifier",
    "control": "Maze RewardMatrix",
    "optim": "Minimum SearchResult make_rule minimize safe_step",
    "recommend": "held_out_scores ndcg",
    "tables": "read_chunks",
}


class DefaultsFromSignatures(griffe.Extension):
    """The docstring parser would take the first of a parameter's choices for its default."""

    def on_object(self, *, obj, **_):
        if obj.docstring and (obj.is_class or obj.is_function):
            for section in obj.docstring.parsed:
                if section.kind is griffe.DocstringSectionKind.parameters:
                    for described in section.value:
                        if described.name in obj.parameters:
                            described.value = obj.parameters[described.name].default


def reference_pages():
    """The Markdown of each package's page, by its path."""
    objects = {"deep": ["deep"], "theory": ["theory"]}
    for name, package in sevenfold.PACKAGE_OF.items():
        objects.setdefault(package, []).append(f"{package}.{name}")
    for package, names in NOT_AT_THE_TOP.items():
        objects[package] += [f"{package}.{name}" for name in names.split()]
    return {
        f"api/{package}.md": f"# {package}\n\n" + "".join(f"::: sevenfold.{n}\n\n" for n in names)
        for package, names in sorted(objects.items())
    }


def on_config(config):
    config.nav[-1]["API reference"] += reference_pages()


def on_files(files, config):
    for path, content in reference_pages().items():
        files.append(File.generated(config, path, content=content))
    for script in sorted(ROOT.glob("examples/*.py")):
        files.append(File.generated(config, f"examples/{script.name}", abs_src_path=str(script)))


def on_page_markdown(markdown, **_):
    # The pages link to the examples as they lie in the repository, outside the site.
    return markdown.replace("](../examples/", "](examples/")
