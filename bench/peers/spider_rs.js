// spider-rs, with a crawl for each site, all at once. Run as `node spider_rs.js FOLDER URL...`.

const fs = require("node:fs");
const path = require("node:path");
const { Website } = require("@spider-rs/spider-rs");

const [folder, ...seeds] = process.argv.slice(2);
const made = new Set();
let arrived = 0;

function store(error, page) {
  if (error) throw error;
  arrived += 1;
  if (page.statusCode !== 200) return;
  const file = path.join(folder, page.url.split("://")[1]);
  const parent = path.dirname(file);
  if (!made.has(parent)) fs.mkdirSync(parent, { recursive: true });
  made.add(parent);
  fs.writeFileSync(file, page.rawContent);
}

function crawl(seed) {
  // Raw bytes spare it the decoding of each page.
  return new Website(seed, true).withRespectRobotsTxt(true).build().crawl(store);
}

// Its callbacks keep the process alive, and the last of them may come after a crawl has ended.
function exitWhenIdle() {
  const before = arrived;
  setTimeout(() => (arrived === before ? process.exit() : exitWhenIdle()), 100);
}

Promise.all(seeds.map(crawl)).then(exitWhenIdle);
