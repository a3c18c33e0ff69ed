// The exported page. Its modules are joined into one script, so their top-level names must differ.

import { here } from "./address.js";
import { masthead, TopicBrowser } from "./browser.js";
import { h, note } from "./dom.js";
import { Outline } from "./outline.js";
import { documentList, topicContents, topicSummary } from "./topic.js";

const exported = JSON.parse(document.getElementById("tree").textContent);
const exportedOutline = new Outline(exported.topics);
const exportedExamples = new Map(Object.entries(exported.examples));
const exportedBrowser = new TopicBrowser();

function showExported() {
  const wanted = here().topic;
  const topic = exportedOutline.byId.get(wanted) ?? exportedOutline.root;
  const examples = (exportedExamples.get(topic.id) ?? []).map((text) => ({ text }));
  exportedBrowser.select(exportedOutline, topic);
  exportedBrowser.tell(
    wanted && !topic.id && note("This version has no topic ", h("code", wanted), "."),
    topicSummary(topic),
    topicContents(topic),
    documentList("Typical documents", examples),
  );
}

document.body.append(
  masthead(h("strong", exported.tree), h("span.badge", `Version ${exported.version}`)),
  h("main", exportedBrowser.element),
);
addEventListener("hashchange", showExported);
showExported();
