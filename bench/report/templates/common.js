"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));

/** An element. Strings among the children become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Three digits, as in 1.85e-2. */
function compact(value) {
  return value === null ? "–" : value.toExponential(2).replace("e+0", "").replace("e+", "e");
}

/** The contents of a script element that holds gzip in base 64, as a Response. */
async function inflated(id) {
  await parsed;
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
}
