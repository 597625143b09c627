//! Links the weft that pkg-config finds, or else builds the enclosing source tree with Meson and
//! links that statically. The crate's documentation lists the environment variables.

mod flags;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

type Result<T> = std::result::Result<T, String>;

const MODULE: &str = concat!("weft >= ", env!("CARGO_PKG_VERSION"));
const SOURCES: [&str; 7] =
    ["meson.build", "meson_options.txt", "capi", "include", "opencl", "packaging", "src"];

fn main() {
    if let Err(message) = link() {
        eprintln!("{message}");
        process::exit(1);
    }
}

fn link() -> Result<()> {
    let search_is_set = ["PKG_CONFIG", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR"]
        .map(setting)
        .iter()
        .any(Option::is_some);
    let not_installed = if is_on("WEFT_FROM_SOURCE") {
        "WEFT_FROM_SOURCE is set".to_owned()
    } else if is_cross_build() && !search_is_set {
        "this is a cross build, and PKG_CONFIG_LIBDIR does not name the target's packages"
            .to_owned()
    } else {
        match pkg_config(None, &["--exists", "--print-errors"]) {
            Ok(_) => return link_installed(),
            Err(message) => message,
        }
    };
    let prefix = build_from_source().map_err(|message| {
        format!("No installed weft is used: {not_installed}\nBuilding it failed: {message}")
    })?;
    link_statically(&prefix.join("lib"), Some(&prefix.join("lib/pkgconfig")))
}

/// An environment variable whose change makes Cargo run this script again.
fn setting(name: &str) -> Option<OsString> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    setting(name).map_or(false, |value| value != "0")
}

fn is_cross_build() -> bool {
    env::var_os("TARGET") != env::var_os("HOST")
}

fn cargo_path(name: &str) -> Result<PathBuf> {
    let path = env::var_os(name).ok_or(format!("{name} is not set"))?;
    Ok(path.into())
}

/// Runs a command, and gives what it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} failed:\n{stdout}{stderr}"));
    }
    Ok(stdout.into_owned())
}

/// Asks about weft, looking in `first_folder` before the usual places.
fn pkg_config(first_folder: Option<&Path>, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(setting("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into()));
    let usual = setting("PKG_CONFIG_PATH");
    if let Some(folder) = first_folder {
        let mut folders = vec![folder.to_owned()];
        folders.extend(usual.iter().flat_map(env::split_paths));
        let path = env::join_paths(folders).map_err(|error| error.to_string())?;
        command.env("PKG_CONFIG_PATH", path);
    }
    run(command.args(arguments).arg(MODULE))
}

fn link_installed() -> Result<()> {
    if !is_on("WEFT_STATIC") {
        emit(&flags::split(&pkg_config(None, &["--libs"])?), false);
        return Ok(());
    }
    let folder = flags::split(&pkg_config(None, &["--variable=libdir"])?).join(" ");
    let archive = Path::new(&folder).join("libweft.a");
    if archive.exists() {
        println!("cargo:rerun-if-changed={}", archive.display());
    }
    link_statically(folder.as_ref(), None)
}

/// rustc looks for the archive itself, and pkg-config may leave its folder out.
fn link_statically(folder: &Path, pkg_config_folder: Option<&Path>) -> Result<()> {
    let mut words = vec![format!("-L{}", folder.display())];
    words.extend(flags::split(&pkg_config(pkg_config_folder, &["--libs", "--static"])?));
    emit(&words, true);
    Ok(())
}

fn emit(words: &[String], weft_is_static: bool) {
    for directive in flags::directives(words, weft_is_static) {
        println!("cargo:{directive}");
    }
}

/// Builds the static library, and gives the prefix that it is installed in.
fn build_from_source() -> Result<PathBuf> {
    let source = cargo_path("CARGO_MANIFEST_DIR")?.join("../../..");
    if !source.join("include/weft/weft.h").exists() {
        return Err("this copy of weft-sys is not inside weft's source tree".to_owned());
    }
    for name in SOURCES {
        println!("cargo:rerun-if-changed={}", source.join(name).display());
    }
    let options = setting("WEFT_MESON_OPTIONS").unwrap_or_default();
    let options = flags::split(&options.to_string_lossy());
    if is_cross_build() && !options.iter().any(|word| word.starts_with("--cross-file")) {
        return Err("a cross build needs --cross-file=FILE in WEFT_MESON_OPTIONS".to_owned());
    }

    let folder = cargo_path("OUT_DIR")?.join("weft");
    let (build, prefix) = (folder.join("build"), folder.join("install"));
    let mut setup = Command::new("meson");
    setup.arg("setup").arg(&build).arg(&source);
    setup.arg("--prefix").arg(&prefix).arg("--libdir=lib");
    setup.args(["-Ddefault_library=static", "-Dtests=disabled", "-Dcli=disabled"]);
    setup.args(options);
    set_up_once(&folder, &mut setup)?;

    let jobs = env::var("NUM_JOBS").unwrap_or_else(|_| "1".to_owned());
    let meson = |arguments: &[&str]| {
        let mut command = Command::new("meson");
        run(command.args(arguments).current_dir(&build).env_remove("DESTDIR"))
    };
    meson(&["compile", "-j", &jobs])?;
    meson(&["install", "--no-rebuild"])?;
    Ok(prefix)
}

/// Meson remembers options and compilers that are no longer given, so a change starts afresh.
fn set_up_once(folder: &Path, setup: &mut Command) -> Result<()> {
    let toolchain = ["CC", "CXX", "CFLAGS", "CXXFLAGS"].map(setting);
    let wanted = format!("{setup:?} {toolchain:?}");
    let stamp = folder.join("setup.txt");
    if fs::read_to_string(&stamp).map_or(false, |last| last == wanted) {
        return Ok(());
    }
    let describe = |error| format!("{}: {error}", folder.display());
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(describe)?;
    }
    run(setup)?;
    fs::write(stamp, wanted).map_err(describe)
}
