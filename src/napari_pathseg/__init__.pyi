from .core.errors import Cancelled, InputError
from .core.image import Image
from .core.progress import Monitor, watching
from .core.tissue import TissueMask
from .dpc.graph import DensityPeaks
from .dpc.peaks import density_peaks
from .dpc.result import DpcResult
from .dpc.segmentation import dpc_segment, superpixels
from .io.annotations import Annotations, read_annotations
from .io.files import read_image
from .io.inputs import as_image
from .io.masks import read_mask
from .io.tissue import find_tissue
from .loading import load
from .metrics.clusters import evaluate_clusters
from .metrics.detections import evaluate_detections
from .metrics.folders import evaluate_folders
from .metrics.images import background_variance, noise_variance
from .metrics.instances import evaluate_instances
from .metrics.report import Report
from .metrics.results import ClusterScores, DetectionScores, InstanceScores, SegmentationScores
from .metrics.segmentation import evaluate_segmentation
from .mitosis.detection import detect_mitoses
from .mitosis.hotspot import Hotspot
from .mitosis.model import MitosisModel
from .mitosis.result import MitosisResult
from .mitosis.training import train_mitosis
from .plugin.show import show
from .selftrain.model import SelfTrainModel
from .selftrain.result import SelfTrainResult, SelfTrainResults
from .selftrain.trainer import SelfTrainer, self_train
from .vessels.measurements import VesselMeasurements, measure_vessels
from .vessels.model import VesselModel
from .vessels.refinement import dense_crf
from .vessels.result import VesselResult
from .vessels.segmentation import segment_vessels
from .vessels.training import train_vessels

__all__ = [
    "Annotations",
    "Cancelled",
    "ClusterScores",
    "DensityPeaks",
    "DetectionScores",
    "DpcResult",
    "Hotspot",
    "Image",
    "InputError",
    "InstanceScores",
    "MitosisModel",
    "MitosisResult",
    "Monitor",
    "Report",
    "SegmentationScores",
    "SelfTrainModel",
    "SelfTrainResult",
    "SelfTrainResults",
    "SelfTrainer",
    "TissueMask",
    "VesselMeasurements",
    "VesselModel",
    "VesselResult",
    "as_image",
    "background_variance",
    "dense_crf",
    "density_peaks",
    "detect_mitoses",
    "dpc_segment",
    "evaluate_clusters",
    "evaluate_detections",
    "evaluate_folders",
    "evaluate_instances",
    "evaluate_segmentation",
    "find_tissue",
    "load",
    "measure_vessels",
    "noise_variance",
    "read_annotations",
    "read_image",
    "read_mask",
    "segment_vessels",
    "self_train",
    "show",
    "superpixels",
    "train_mitosis",
    "train_vessels",
    "watching",
]
