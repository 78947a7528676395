//! Links within the repository. Those to the web are not followed.

use crate::files::{below, repository};
use crate::{parse, read};
use nvcc_build_manual::PAGES;
use pulldown_cmark::{Event, Tag, TagEnd};
use regex::Regex;

fn links(page: &str) -> Vec<String> {
    let mut links = Vec::new();
    for event in parse(&read(page)) {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
            links.push(dest_url.to_string());
        }
    }
    links.retain(|link| !link.contains("://"));
    links
}

/// The anchor that GitHub gives each heading.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in parse(&read(page)) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in PAGES {
        let folder = page.rsplit_once('/').map_or(".", |(folder, _)| folder);
        for link in links(page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let file = if file.is_empty() { page.to_string() } else { format!("{folder}/{file}") };
            let resolves = repository().join(&file).exists()
                && (anchor.is_empty() || anchors(&file).iter().any(|it| it == anchor));
            if !resolves {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "these lead nowhere: {broken:#?}");
}

#[test]
fn each_page_is_in_its_index() {
    for (index, folder) in [("README.md", "docs/"), ("CONTRIBUTING.md", "contributing/")] {
        let linked = links(index);
        let pages: Vec<_> = PAGES.iter().filter(|page| page.starts_with(folder)).collect();
        assert!(!pages.is_empty());
        for page in pages {
            assert!(linked.iter().any(|link| link == page), "add {page} to the table in {index}");
        }
    }
}

#[test]
fn each_page_that_the_code_names_exists() {
    let page = Regex::new(r"(?-u)\b(docs|contributing)/[\w-]+\.md").unwrap();
    let mut named = 0;
    for folder in ["nvcc-build", "cuda-sys-demo", "benches", "cmake", "scripts", ".github"] {
        for ending in ["rs", "toml", "cmake", "sh", "py", "yml"] {
            for path in below(folder, ending) {
                for name in page.find_iter(&read(&path)).map(|name| name.as_str()) {
                    assert!(PAGES.contains(&name), "{path} names {name}, which does not exist");
                    named += 1;
                }
            }
        }
    }
    assert!(named > 0);
}
