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
    - id: napari-pathseg.dpc
      title: DPC superpixels
      python_name: napari_pathseg.plugin.widgets.dpc.widget:DpcWidget
    - id: napari-pathseg.read_dpc
      title: Open saved superpixels and regions
      python_name: napari_pathseg.plugin.readers:get_dpc_reader
    - id: napari-pathseg.mitosis
      title: Mitosis detection
      python_name: napari_pathseg.plugin.widgets.mitosis.widget:MitosisWidget
    - id: napari-pathseg.read_mitosis
      title: Open a saved mitosis review, or mitosis labels
      python_name: napari_pathseg.plugin.readers:get_mitosis_reader
    - id: napari-pathseg.open_points
      title: Open points from CSV or JSON…
      python_name: napari_pathseg.plugin.widgets.mitosis.label_files:ask_to_open_points
    - id: napari-pathseg.vessels
      title: Retinal vessels
      python_name: napari_pathseg.plugin.widgets.vessels.widget:VesselWidget
    - id: napari-pathseg.read_vessels
      title: Open saved vessels, or vessel labels
      python_name: napari_pathseg.plugin.readers:get_vessels_reader
    - id: napari-pathseg.open_fundus
      title: Open a fundus photograph with its labels…
      python_name: napari_pathseg.plugin.widgets.vessels.files:ask_to_open_with_labels
    - id: napari-pathseg.evaluator
      title: Metric evaluator
      python_name: napari_pathseg.plugin.widgets.evaluator.widget:EvaluatorWidget
    - id: napari-pathseg.read_evaluation
      title: Open a saved evaluation
      python_name: napari_pathseg.plugin.readers:get_evaluation_reader
    - id: napari-pathseg.read_slide
      title: Open a slide
      python_name: napari_pathseg.plugin.readers:get_slide_reader
    - id: napari-pathseg.open_slide
      title: Open a slide or TIFF with its pixel size…
      python_name: napari_pathseg.plugin.exchange.slides:ask_to_open_slide
    - id: napari-pathseg.read_annotations
      title: Open QuPath's annotations
      python_name: napari_pathseg.plugin.readers:get_annotation_reader
    - id: napari-pathseg.open_annotations
      title: Open annotations from GeoJSON or XML…
      python_name: napari_pathseg.plugin.exchange.annotations:ask_to_open_annotations
    - id: napari-pathseg.write_geojson
      title: Save as GeoJSON for QuPath
      python_name: napari_pathseg.plugin.exchange.writers:write_annotations
    - id: napari-pathseg.write_ome_tiff
      title: Save labels as a pyramidal OME-TIFF
      python_name: napari_pathseg.plugin.exchange.writers:write_ome_tiff
    - id: napari-pathseg.sample_slide
      title: Skin slide
      python_name: napari_pathseg.plugin.samples:slide
    - id: napari-pathseg.sample_mitoses
      title: Breast tumour with mitoses
      python_name: napari_pathseg.plugin.samples:mitoses
    - id: napari-pathseg.sample_colon
      title: Colon tissue with strokes
      python_name: napari_pathseg.plugin.samples:colon_with_strokes
    - id: napari-pathseg.sample_retina
      title: Retina
      python_name: napari_pathseg.plugin.samples:retina
  widgets:
    - command: napari-pathseg.selftrain
      display_name: Self-training segmentation
    - command: napari-pathseg.dpc
      display_name: DPC superpixels
    - command: napari-pathseg.mitosis
      display_name: Mitosis detection
    - command: napari-pathseg.vessels
      display_name: Retinal vessels
    - command: napari-pathseg.evaluator
      display_name: Metric evaluator
  readers:
    - command: napari-pathseg.read_selftrain
      filename_patterns: ["*.selftrain.pathseg"]
      accepts_directories: false
    - command: napari-pathseg.read_dpc
      filename_patterns: ["*.dpc.pathseg"]
      accepts_directories: false
    - command: napari-pathseg.read_mitosis
      filename_patterns: ["*.mitosis.pathseg", "*_mitosis.csv", "*.mitoses.csv"]
      accepts_directories: false
    - command: napari-pathseg.read_vessels
      filename_patterns:
        - "*.vessels.pathseg"
        # DRIVE
        - "*_manual[12].gif"
        - "*_test_mask.gif"
        - "*_training_mask.gif"
        # STARE
        - "*.ppm.gz"
        - "*.ah.ppm"
        - "*.vk.ppm"
        # CHASE_DB1's "HO", which a pattern cannot spell: it is lower-cased and the name is not.
        - "*_1st??.png"
        - "*_2nd??.png"
      accepts_directories: false
    - command: napari-pathseg.read_evaluation
      filename_patterns: ["*.eval.pathseg"]
      accepts_directories: false
    - command: napari-pathseg.read_slide
      filename_patterns:
        ["*.svs", "*.ndpi", "*.scn", "*.mrxs", "*.bif", "*.dcm", "*.qptiff", "*.ome.tif", "*.ome.tiff"]
      accepts_directories: false
    - command: napari-pathseg.read_annotations
      filename_patterns: ["*.geojson"]
      accepts_directories: false
  writers:
    - command: napari-pathseg.write_geojson
      display_name: GeoJSON for QuPath
      layer_types: ["labels*", "shapes*", "points*"]
      filename_extensions: [".geojson"]
    - command: napari-pathseg.write_ome_tiff
      display_name: Pyramidal OME-TIFF
      layer_types: ["labels"]
      filename_extensions: [".ome.tif", ".ome.tiff"]
  sample_data:
    - command: napari-pathseg.sample_colon
      key: colon
      display_name: Colon tissue with strokes
    - command: napari-pathseg.sample_retina
      key: retina
      display_name: Retina
    - command: napari-pathseg.sample_slide
      key: slide
      display_name: Skin slide (2 MB download)
    - command: napari-pathseg.sample_mitoses
      key: mitoses
      display_name: Breast tumour with mitoses (download)
  menus:
    napari/file/io_utilities:
      - command: napari-pathseg.open_slide
      - command: napari-pathseg.open_annotations
      - command: napari-pathseg.open_fundus
      - command: napari-pathseg.open_points
    napari/layers/measure:
      - command: napari-pathseg.mitosis
      - command: napari-pathseg.evaluator
    napari/layers/segment:
      - command: napari-pathseg.selftrain
      - command: napari-pathseg.dpc
      - command: napari-pathseg.vessels
