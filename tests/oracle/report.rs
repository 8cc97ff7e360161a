//! The report in a browser, and the call graph in Graphviz, with names that contain markup.

use std::process::Command;

use crate::support::{filter, run, tempdir};

const NAME: &str = "</script><img src=x onerror=alert(1)><!-- \"&amp;\\N";

fn program() -> String {
    let name = NAME.replace('\\', "\\5C").replace('"', "\\22");
    format!(
        "declare void @free(ptr)
        define void @\"{name}\"(ptr %\"<b>\") {{
          call void @free(ptr %\"<b>\")
          ret void
        }}
        define void @caller(ptr %p) {{
          call void @\"{name}\"(ptr %p)
          ret void
        }}"
    )
}

fn attrium(arguments: &[&str]) -> Vec<u8> {
    filter(Command::new(env!("CARGO_BIN_EXE_attrium")).args(arguments), program().as_bytes())
}

/// Searches, opens the first result, follows an arrow of the picture, and leaves what it saw in the page.
const USER: &str = r##"<script type="module">
    const shown = () => new Promise((done) => addEventListener("hashchange", () => setTimeout(done), { once: true }));
    const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
    const search = document.getElementById("search");
    search.value = "CALLER";
    search.dispatchEvent(new Event("input"));
    search.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    await shown();
    const seen = { results: texts("#results a"), chains: texts("details[open] li"), drawn: texts("svg a title") };
    document.querySelector("svg a").dispatchEvent(new MouseEvent("click", { bubbles: true }));
    await shown();
    Object.assign(seen, { heading: texts("h1"), facts: texts("summary"), injected: texts("img, b").length });
    document.body.replaceChildren("SEEN" + btoa(JSON.stringify(seen)) + " ");
</script>"##;

#[test]
fn the_report_works_in_chromium_and_names_stay_text() {
    let directory = tempdir().unwrap();
    let page = directory.path().join("report.html");
    std::fs::write(&page, [attrium(&["report", "-", "-o", "-"]), USER.into()].concat()).unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--virtual-time-budget=5000",
    ]);
    // As root, it does not start with its sandbox.
    chromium.args((run(Command::new("id").arg("-u")).trim() == "0").then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", directory.path().join("profile").display()));
    let document = run(chromium.arg("--dump-dom").arg(&page));
    let encoded = document
        .split_once("<body>SEEN")
        .unwrap_or_else(|| panic!("{document}"))
        .1
        .split(' ')
        .next()
        .unwrap();
    let seen: serde_json::Value =
        serde_json::from_slice(&filter(Command::new("base64").arg("-d"), encoded.as_bytes())).unwrap();
    let has = |key: &str, text: String| seen[key].as_array().unwrap().contains(&text.into());
    assert_eq!((&seen["results"], &seen["injected"]), (&serde_json::json!(["caller"]), &0.into()), "{seen}");
    assert!(has("drawn", NAME.into()) && has("heading", NAME.into()), "{seen}");
    assert!(has("chains", format!("{NAME} calls free, which frees memory ")), "{seen}");
    assert!(has("facts", "%<b>: captures(none) holds".into()), "{seen}");
}

#[test]
fn graphviz_draws_a_name_as_it_is() {
    let svg = filter(Command::new("dot").arg("-Tsvg"), &attrium(&["analyze", "-", "--format", "dot"]));
    let svg = String::from_utf8(svg).unwrap().replace("&#45;", "-");
    let escaped = NAME.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    assert!(svg.contains(&format!(">{escaped}</text>")), "{svg}");
    assert_eq!(svg.matches("class=\"edge\"").count(), 2);
}
