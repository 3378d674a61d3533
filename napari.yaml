name: napari-pathseg
display_name: PathSeg
visibility: public
categories: [Annotation, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-pathseg.selftrain
      title: Self-training segmentation
      python_name: napari_pathseg.plugin.widgets.selftrain.widget:SelfTrainWidget
    - id: napari-pathseg.read_selftrain
      title: Open saved self-training work
      python_name: napari_pathseg.plugin.readers:get_selftrain_reader
    - id: napari-pathseg.evaluator
      title: Metric evaluator
      python_name: napari_pathseg.plugin.widgets.evaluator.widget:EvaluatorWidget
    - id: napari-pathseg.read_evaluation
      title: Open a saved evaluation
      python_name: napari_pathseg.plugin.readers:get_evaluation_reader
    - id: napari-pathseg.sample_colon
      title: Colon tissue with strokes
      python_name: napari_pathseg.plugin.samples:colon_with_strokes
  widgets:
    - command: napari-pathseg.selftrain
      display_name: Self-training segmentation
    - command: napari-pathseg.evaluator
      display_name: Metric evaluator
  readers:
    - command: napari-pathseg.read_selftrain
      filename_patterns: ["*.selftrain.pathseg"]
      accepts_directories: false
    - command: napari-pathseg.read_evaluation
      filename_patterns: ["*.eval.pathseg"]
      accepts_directories: false
  sample_data:
    - command: napari-pathseg.sample_colon
      key: colon
      display_name: Colon tissue with strokes
  menus:
    napari/layers/measure:
      - command: napari-pathseg.evaluator
    napari/layers/segment:
      - command: napari-pathseg.selftrain
