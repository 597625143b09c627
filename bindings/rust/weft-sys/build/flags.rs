//! Turns what pkg-config prints into directives for Cargo.

use std::path::Path;

/// Splits at white space that no backslash escapes.
pub fn split(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        let last = words.len() - 1;
        match letter {
            '\\' => words[last].extend(letters.next()),
            _ if letter.is_whitespace() => words.push(String::new()),
            _ => words[last].push(letter),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The folders and libraries among linker flags. Cargo passes no other flag on to dependent
/// crates, and the standard library stands in for `-pthread`.
pub fn directives(words: &[String], weft_is_static: bool) -> Vec<String> {
    let search = |folder: &str| format!("rustc-link-search=native={folder}");
    let link = |name: &str| match name {
        "weft" if weft_is_static => "rustc-link-lib=static=weft".to_owned(),
        _ => format!("rustc-link-lib={name}"),
    };
    let mut directives = Vec::new();
    for word in words {
        if let Some(folder) = word.strip_prefix("-L") {
            directives.push(search(folder));
        } else if let Some(name) = word.strip_prefix("-l") {
            directives.push(link(name));
        } else if let Some((folder, name)) = library_file(word) {
            directives.extend([search(folder), link(name)]);
        }
    }
    directives
}

/// The folder and NAME of `/folder/libNAME.so` or `/folder/libNAME.a`.
fn library_file(word: &str) -> Option<(&str, &str)> {
    let path = Path::new(word);
    let is_library = matches!(path.extension()?.to_str()?, "so" | "a");
    let name = path.file_stem()?.to_str()?.strip_prefix("lib")?;
    (is_library && path.is_absolute()).then_some((path.parent()?.to_str()?, name))
}
