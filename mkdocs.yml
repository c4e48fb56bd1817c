site_name: fastlm
site_description: Fast word vectors and classic text models on multicore CPUs
use_directory_urls: false  # so that the pages open from a folder too

theme:
  name: readthedocs
  highlightjs: false  # it comes from another host; Pygments colours the code in the build
extra_css: [site.css]

validation:  # with --strict, each of these fails the build
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

hooks: [docs/reference.py]
exclude_docs: |
  *.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false  # it would import kernels that this CPU may not run
            extensions: ["docs/reference.py:PlainDocstrings"]
            docstring_section_style: list
            docstring_options: {warnings: false}
            separate_signature: true
            merge_init_into_class: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_source: false

nav:  # docs/reference.py adds the examples and the reference
  - Home: index.md
  - Getting started:
      - install.md
      - tutorial.md
      - choosing.md
      - gensim.md
      - gensim-topics.md
      - fasttext.md
      - kenlm.md
  - Preparing text:
      - text.md
      - tokenizers.md
      - phrases.md
  - Training vectors:
      - word2vec.md
      - subwords.md
      - glove.md
      - graphs.md
      - training.md
      - distributed.md
  - Using vectors:
      - vectors.md
      - vector-files.md
      - large-vectors.md
      - frameworks.md
      - evaluation.md
      - plots.md
  - Documents:
      - classifier.md
      - labels.md
      - filtering.md
      - encoder.md
      - doc2vec.md
      - lda.md
  - Count models:
      - tfidf.md
      - search.md
      - lsa.md
      - ngram.md
      - laws.md
  - Background:
      - benchmarks.md
      - limits.md
      - formats.md
      - architecture.md
