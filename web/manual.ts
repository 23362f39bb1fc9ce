// The pages of the manual that bear on the playground, as HTML.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Marked } from "marked";
import type { ManualPage } from "./src/view/reference.ts";

const titles = {
  "reference/distributions": "Distributions",
  "reference/questions": "Questions",
  "reference/functions": "Functions",
  language: "Language",
  tutorial: "Tutorial",
  regression: "Regression",
  "data-files": "Data files",
  inference: "Inference",
  limits: "Limits",
  playground: "This page",
};
const ids = Object.keys(titles).map((path) => basename(path));

/** A link leads to `#PAGE/HEADING`, and one to anything else is left as its text. */
function htmlOf(id: string, markdown: string): string {
  const marked = new Marked({
    renderer: {
      heading({ tokens, text, depth }) {
        const slug = text.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");
        return `<h${String(depth)} id="${id}/${slug}">${this.parser.parseInline(tokens)}</h${String(depth)}>`;
      },
      link({ href, tokens }) {
        const [path = "", heading] = href.split("#");
        const page = path === "" ? id : basename(path, ".md");
        const text = this.parser.parseInline(tokens);
        return ids.includes(page) ? `<a href="#${page}${heading ? `/${heading}` : ""}">${text}</a>` : text;
      },
      image: () => "",
    },
  });
  return marked.parse(markdown, { async: false });
}

export function manualPages(docs: string): ManualPage[] {
  return Object.entries(titles).map(([path, title]) => {
    const markdown = readFileSync(join(docs, `${path}.md`), "utf8").replace(/^`bmod help \w+ --markdown` writes .*?entry\. /m, "");
    return { id: basename(path), title, html: htmlOf(basename(path), markdown) };
  });
}
