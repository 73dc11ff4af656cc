// spider-rs, through its Node binding: with_spider_rs.cjs URL. It takes each page's title.

const { writeFileSync } = require("node:fs");
const { Website, pageTitle } = require("../.peers/node_modules/@spider-rs/spider-rs");

async function main() {
  const website = new Website(process.argv[2]).withRespectRobotsTxt(true).build();
  await website.scrape();
  const lines = website.getPages().map((page) => {
    return JSON.stringify({ url: page.url, status: page.statusCode, title: pageTitle(page) });
  });
  writeFileSync("pages.jsonl", lines.join("\n"));
  process.exit(); // Its threads would keep Node alive.
}

main();
