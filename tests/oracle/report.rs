//! The report in a browser, as a visitor uses it; and the call graph in Graphviz. Names may contain markup.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{TempDir, filter, run, tempdir};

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

/// Opens a page at an address in a narrow window, and returns what `scenario` of `report/user.js` has seen there.
fn browse(directory: &Path, page: &[u8], address: &str, scenario: &str) -> Value {
    let script =
        format!("<script type=module>{}\nawait act({scenario});</script>", include_str!("report/user.js"));
    let file = directory.join("report.html");
    fs::write(&file, [page, script.as_bytes()].concat()).unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--virtual-time-budget=20000", "--window-size=500,700"]);
    // As root, it does not start with its sandbox.
    chromium.args((run(Command::new("id").arg("-u")).trim() == "0").then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", directory.join("profile").display()));
    let document = run(chromium.arg("--dump-dom").arg(format!("file://{}{address}", file.display())));
    let seen = document.split_once("<body>SEEN").unwrap_or_else(|| panic!("{document:.6000}")).1;
    let seen = seen.split(' ').next().unwrap().as_bytes();
    serde_json::from_slice(&filter(Command::new("base64").arg("-d"), seen)).unwrap()
}

/// The page of `report/shop.cpp`, with `first` put before its first line.
fn shop(first: &str) -> (TempDir, Vec<u8>) {
    let directory = tempdir().unwrap();
    let root = directory.path().join("shop");
    fs::create_dir_all(root.join("build")).unwrap();
    fs::write(root.join("shop.cpp"), format!("{first}{}", include_str!("report/shop.cpp"))).unwrap();
    fs::write(root.join("rules.toml"), "[[rule]]\nfunction = ['checkout', 'total']\nnever-calls = '@alloc'")
        .unwrap();
    let database = json!([{"directory": root, "file": "shop.cpp", "command": "clang++-22 -c shop.cpp"}]);
    fs::write(root.join("build/compile_commands.json"), database.to_string()).unwrap();
    let mut report = Command::new(env!("CARGO_BIN_EXE_attrium"));
    report.args([
        "report",
        "build/compile_commands.json",
        "--closed-world",
        "--rules",
        "rules.toml",
        "-o",
        "-",
    ]);
    let page = filter(report.current_dir(root), b"");
    (directory, page)
}

/// What one visitor has seen. A browser takes long to start, so the tests share the visit.
static SEEN: LazyLock<Value> = LazyLock::new(|| {
    let (directory, page) = shop("");
    browse(directory.path(), &page, "", "tour")
});

#[track_caller]
fn assert_says(key: &str, pieces: &[&str]) {
    let text = SEEN[key].as_str().unwrap_or_else(|| panic!("{}", *SEEN));
    for piece in pieces {
        let absent = piece.strip_prefix('!');
        assert_eq!(text.contains(absent.unwrap_or(piece)), absent.is_none(), "`{piece}` in:\n{text}");
    }
}

#[test]
fn it_opens_on_the_users_entries_and_rules() {
    assert_eq!(SEEN["title"], "shop");
    assert_says(
        "overview",
        &["fails checkout must never call @alloc", "passes total", "main shop.cpp", "@io"],
    );
    assert_says("overview", &["!compile_commands", "!std::"]);
}

#[test]
fn it_lists_the_functions_by_a_set_or_a_fact() {
    assert_eq!(SEEN["allocating"], json!(["reserve", "release", "checkout", "main"]));
    assert_eq!(SEEN["freeing"], json!(["release", "main"]));
}

#[test]
fn a_search_puts_the_exact_name_first_and_takes_patterns_and_files() {
    assert_eq!(SEEN["byName"], json!(["total", "subtotal"]));
    assert_eq!(SEEN["byPattern"], json!(["reserve", "release"]));
    assert_eq!(SEEN["byFile"], json!(["std::swap<int>"]));
}

#[test]
fn no_list_ends_in_silence() {
    assert_eq!((&SEEN["callersAtFirst"], &SEEN["callersOnRequest"]), (&100.into(), &600.into()));
    assert_says("more", &["100 more of the 500 left"]);
    assert_eq!(SEEN["grounds"], 11);
}

#[test]
fn the_instances_of_a_template_differ_and_long_names_fit_a_narrow_window() {
    assert_says("instances", &["Basket<AVeryLongName", ", 1>::weigh", ", 2>::weigh"]);
    assert_eq!((&SEEN["instanceAddresses"], &SEEN["overflows"]), (&2.into(), &json!([])));
}

#[test]
fn a_link_opens_the_same_function_after_the_program_has_changed() {
    let (directory, page) = shop("void added() {}\nvoid added_too() {}\n");
    let seen = browse(directory.path(), &page, SEEN["address"].as_str().unwrap(), "glance");
    assert_eq!(seen["title"], "checkout");
}

#[test]
fn going_back_keeps_the_place_and_the_focus() {
    assert_eq!(SEEN["focusAfterLink"], "H1");
    assert!(
        SEEN["left"]["scroll"].as_f64().unwrap() > 1000.0 && SEEN["left"] == SEEN["returned"],
        "{}",
        *SEEN
    );
}

#[test]
fn a_fact_reads_forwards_and_has_a_reason_a_source_line_and_a_legend() {
    assert_says("facts", &["not proved nofree (frees no memory)", "!could not be ruled out"]);
    assert_eq!(SEEN["emptyReasons"], json!([]));
    assert_says(
        "chain",
        &["checkout calls reserve shop.cpp:", "void *reserve(int bytes) { return malloc(bytes); }"],
    );
    assert_says("legend", &["@alloc", "@panic", "nofree", "may reach"]);
}

#[test]
fn names_stay_text() {
    let directory = tempdir().unwrap();
    let seen = browse(directory.path(), &attrium(&["report", "-", "-o", "-"]), "", "followCaller");
    assert_eq!((&seen["title"], &seen["injected"]), (&NAME.into(), &0.into()), "{seen}");
    let text = seen["text"].as_str().unwrap();
    assert!(text.contains(&format!("{NAME} calls free, which frees memory")), "{text}");
    assert!(text.contains("proved %<b>: captures(none)"), "{text}");
}

#[test]
fn graphviz_draws_a_name_as_it_is() {
    let svg = filter(Command::new("dot").arg("-Tsvg"), &attrium(&["analyze", "-", "--format", "dot"]));
    let svg = String::from_utf8(svg).unwrap().replace("&#45;", "-");
    let escaped = NAME.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    assert!(svg.contains(&format!(">{escaped}</text>")), "{svg}");
    assert_eq!(svg.matches("class=\"edge\"").count(), 2);
}
