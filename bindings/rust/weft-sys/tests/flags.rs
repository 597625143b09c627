//! The build script's reading of pkg-config's output.

#[path = "../build/flags.rs"]
mod flags;

#[test]
fn an_escaped_space_stays_in_its_word() {
    let words = flags::split("  -L/my\\ libs/a\\\\b \t-lweft \n");
    assert_eq!(words, ["-L/my libs/a\\b", "-lweft"]);
    assert!(flags::split("\n").is_empty());
}

#[test]
fn only_weft_itself_is_linked_statically() {
    let words = flags::split("-L/p -lweft -pthread -Wl,-rpath,/p/libx.so /q/libhwy.a -lm");
    let expected = [
        "rustc-link-search=native=/p",
        "rustc-link-lib=static=weft",
        "rustc-link-search=native=/q",
        "rustc-link-lib=hwy",
        "rustc-link-lib=m",
    ];
    assert_eq!(flags::directives(&words, true), expected);
    assert_eq!(flags::directives(&words, false)[1], "rustc-link-lib=weft");
}
