//! The build script's choices, with the real pkg-config and a stand-in for Meson.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;
use std::{env, fs};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const MESON: &str = r#"#!/bin/sh
echo "$*" >>"$OUT_DIR/meson.log"
case $* in
  *-Dbad*) echo "Unknown options: bad"; exit 1 ;;
  setup*) mkdir -p "$2" ;;
  install*) mkdir -p ../install/lib/pkgconfig && cp "$OUT_DIR/built.pc" ../install/lib/pkgconfig/weft.pc ;;
esac
"#;

fn script() -> PathBuf {
    static COMPILED: Once = Once::new();
    let script = Path::new(SCRATCH).join("build_script");
    COMPILED.call_once(|| {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        rustc.args(["--edition=2021", "build/main.rs", "-o"]).arg(&script).current_dir(CRATE);
        assert!(rustc.status().unwrap().success());
        // Written before any test starts a process, which could inherit the open file.
        let meson = Path::new(SCRATCH).join("meson");
        fs::write(&meson, MESON).unwrap();
        fs::set_permissions(meson, fs::Permissions::from_mode(0o755)).unwrap();
    });
    script
}

struct Machine(PathBuf);

impl Machine {
    fn new(name: &str, installed_version: Option<&str>) -> Self {
        let folder = Path::new(SCRATCH).join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let package = |libdir: &str, version: &str| {
            let head =
                format!("libdir={libdir}\nName: weft\nDescription: test\nVersion: {version}");
            format!("{head}\nLibs: -L${{libdir}} -lweft\nLibs.private: -lstdc++\n")
        };
        fs::write(folder.join("built.pc"), package("/built", "999")).unwrap();
        if let Some(version) = installed_version {
            fs::write(folder.join("weft.pc"), package("/my\\ prefix", version)).unwrap();
        }
        Self(folder)
    }

    /// The script's link directives, or its complaint. An empty variable counts as unset.
    fn build(&self, variables: &[(&str, &str)]) -> Result<String, String> {
        let output = Command::new(script())
            .env_clear()
            .env("PATH", format!("{SCRATCH}:{}", env::var("PATH").unwrap()))
            .envs([("OUT_DIR", &self.0), ("PKG_CONFIG_LIBDIR", &self.0)])
            .envs([("CARGO_MANIFEST_DIR", CRATE), ("HOST", "a"), ("TARGET", "a")])
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        if !output.status.success() {
            return Err(String::from_utf8(output.stderr).unwrap());
        }
        let printed = String::from_utf8(output.stdout).unwrap();
        let links = printed.lines().filter_map(|line| line.strip_prefix("cargo:rustc-link-"));
        Ok(links.collect::<Vec<_>>().join(", "))
    }

    fn setups(&self) -> Vec<String> {
        let log = fs::read_to_string(self.0.join("meson.log")).unwrap_or_default();
        log.lines().filter(|line| line.starts_with("setup")).map(String::from).collect()
    }
}

const BUILT: &str = "search=native=/built, lib=static=weft, lib=stdc++";

#[test]
fn links_what_is_installed_unless_told_to_build() {
    let machine = Machine::new("installed", Some("999"));
    assert_eq!(machine.build(&[]).unwrap(), "search=native=/my prefix, lib=weft");
    let links = machine.build(&[("WEFT_STATIC", "1")]).unwrap();
    assert!(links.ends_with("search=native=/my prefix, lib=static=weft, lib=stdc++"), "{links}");
    assert!(machine.setups().is_empty());
    assert!(machine.build(&[("WEFT_FROM_SOURCE", "1")]).unwrap().ends_with(BUILT));
}

#[test]
fn builds_in_place_of_an_old_version_and_sets_up_again_for_new_options() {
    let machine = Machine::new("old", Some("0.0.1"));
    for options in ["", "", "-Da=1  -Db=2"] {
        assert!(machine.build(&[("WEFT_MESON_OPTIONS", options)]).unwrap().ends_with(BUILT));
    }
    let setups = machine.setups();
    assert!(setups.len() == 2 && setups[1] == format!("{} -Da=1 -Db=2", setups[0]), "{setups:?}");
}

#[test]
fn a_cross_build_never_takes_the_hosts_library_or_compiler() {
    let machine = Machine::new("cross", Some("999"));
    let host_path = machine.0.to_str().unwrap();
    let cross = [("TARGET", "b"), ("PKG_CONFIG_LIBDIR", ""), ("PKG_CONFIG_PATH", host_path)];
    assert!(machine.build(&cross).unwrap_err().contains("needs --cross-file"));
    let with_file = [&cross[..], &[("WEFT_MESON_OPTIONS", "--cross-file=b.ini")]].concat();
    assert!(machine.build(&with_file).unwrap().ends_with(BUILT));
    assert!(machine.build(&cross[..1]).unwrap().ends_with("lib=weft"));
}

#[test]
fn says_why_neither_way_works() {
    let machine = Machine::new("bare", None);
    for (variable, reason) in [
        (("WEFT_MESON_OPTIONS", "-Dbad"), "Unknown options: bad"),
        (("PATH", "/missing"), "cannot run \"meson\""),
        (("CARGO_MANIFEST_DIR", "/missing"), "not inside weft's source tree"),
    ] {
        let complaint = machine.build(&[variable]).unwrap_err();
        assert!(complaint.contains("pkg-config") && complaint.contains(reason), "{complaint}");
    }
}
