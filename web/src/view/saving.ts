// Handing files to the user.
import { button, make, notify } from "./dom.ts";

export function save(name: string, contents: BlobPart, type = "application/octet-stream"): void {
  const address = URL.createObjectURL(new Blob([contents], { type }));
  make("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

function svgText(figure: SVGSVGElement): string {
  return new XMLSerializer().serializeToString(figure);
}

async function savePng(name: string, figure: SVGSVGElement): Promise<void> {
  const scale = 3;
  const image = make("img", { src: `data:image/svg+xml,${encodeURIComponent(svgText(figure))}` });
  await image.decode();
  const { width, height } = figure.viewBox.baseVal;
  const canvas = make("canvas", { width: scale * width, height: scale * height });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((png) => (png ? save(name, png, png.type) : notify("This figure is too large for a PNG.")));
}

export function figureButtons(title: string, figure: SVGSVGElement): HTMLElement[] {
  const stem = (title.match(/[\p{L}\p{N}_]+/gu) ?? ["figure"]).join("-").slice(0, 60);
  const properties = (format: string) => ({ ariaLabel: `Download the figure as ${format}`, className: "quiet" });
  return [
    button("SVG", () => save(`${stem}.svg`, svgText(figure), "image/svg+xml"), properties("SVG")),
    button("PNG", () => savePng(`${stem}.png`, figure), properties("PNG")),
  ];
}
