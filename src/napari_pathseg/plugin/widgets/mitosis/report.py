"""The counts, in words."""

from napari_pathseg.core.region import Region
from napari_pathseg.mitosis.result import MitosisResult


def described(result: MitosisResult) -> str:
    """As Qt's rich text. It holds nothing that the user wrote."""
    spot, tissue = result.hotspot, result.tissue
    if spot is None:
        return "No tissue was found."
    lines = [
        f"<b>{result.count:,}</b> in {result.tissue_mm2:,.2f} mm² of tissue: "
        f"<b>{result.count_per_mm2:.1f}</b> per mm²"
    ]
    if spot.score is None:
        lines.append(f"No mitotic score: it needs {result.settings.hotspot_mm2:g} mm² of tissue")
    else:
        waiting = f"{spot.unreviewed} to review" if spot.unreviewed else "nothing reviewed yet"
        state = f"provisional: {waiting}" if spot.is_provisional else "reviewed"
        lines += [
            f"Hotspot: <b>{spot.count}</b> in {spot.tissue_mm2:.2f} mm², "
            f"<b>{spot.count_per_mm2:.1f}</b> per mm²",
            f"Mitotic score <b>{spot.score}</b>, {state}",
        ]
    lines.append(f"Counted at {tissue.pixel_size_um:.3g} µm per pixel")
    wanted = tissue.tumour or Region.of(None, result.source)
    if tissue.outline.area < 0.999 * wanted.geometry.area:
        lines.append("Only the region of the last run is counted. Run again for the rest.")
    return "<br>".join(lines)
