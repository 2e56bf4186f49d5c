// Replaces the document with JSON: for each frame, its first screen's text and its layout's faults.

// No line of a phone could hold a longer word.
const LONGEST_WHOLE_WORD = 36;

function* words(page) {
  const walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    for (const match of walker.currentNode.data.matchAll(/[^\s/]+\/?|\//g)) {
      const range = page.createRange();
      range.setStart(walker.currentNode, match.index);
      range.setEnd(walker.currentNode, match.index + match[0].length);
      yield { text: match[0], parent: walker.currentNode.parentElement, boxes: [...range.getClientRects()] };
    }
  }
}

function* faults(page) {
  const width = page.documentElement.clientWidth;
  if (page.documentElement.scrollWidth > width) yield "overflow: the page";
  for (const { text, parent, boxes } of words(page)) {
    const edge = (parent.closest(parent.closest("small") ? "tr, section" : "td, section") ?? page.body).getBoundingClientRect();
    if (boxes.some((box) => box.right > edge.right + 1 || box.left < edge.left - 1)) yield `overflow: ${text}`;
    if (new Set(boxes.map((box) => box.top)).size > 1 && text.length <= LONGEST_WHOLE_WORD) yield `split: ${text}`;
    if (!boxes.length && !parent.closest("th")) yield `hidden: ${text}`;
    if (text.includes("`")) yield `backtick: ${text}`;
  }
  for (const table of page.querySelectorAll("table")) {
    const headings = [...table.querySelectorAll("th")].map((cell) => cell.textContent);
    if (new Set(headings).size < headings.length) yield `heading twice: ${headings}`;
  }
  for (const chart of page.querySelectorAll(".chart")) {
    const ticks = [...chart.querySelectorAll(":scope > div > span")].map((tick) => tick.getBoundingClientRect());
    if (ticks.some((tick, at) => at && tick.left < ticks[at - 1].right + 2)) yield "overlap: dates";
  }
}

function measure(frame) {
  const page = frame.contentDocument;
  const isInView = ({ boxes }) => boxes.length && boxes.every((box) => box.bottom <= frame.height);
  const firstScreen = [...words(page)].filter(isInView).map(({ text }) => text).join(" ");
  for (const details of page.querySelectorAll("details")) details.open = true;
  return { firstScreen, faults: [...new Set(faults(page))] };
}

addEventListener("load", () => {
  const result = document.createElement("pre");
  result.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(measure));
  document.head.replaceChildren();
  document.body.replaceChildren(result);
});
