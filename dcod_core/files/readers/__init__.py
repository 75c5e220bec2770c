"""One module a family of formats. Each has `read(path, resources) -> Pages`, which decodes no pixels."""
