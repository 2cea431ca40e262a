//! The committed headers are what the source gives. `make header` rewrites them.

use std::path::Path;

use uniflake_core::internal::{CONFIGURED_VARIABLE, DATABASE_VARIABLE};

/// PHP's FFI reads what lies between `#` lines, and rejects `extern "C"`. It parses this on every
/// request that needs more than `FIRST_ID`, so the comments go too.
fn for_php(header: &str) -> String {
    let is_declaration = |line: &&str| {
        let line = line.trim_start();
        !line.is_empty()
            && !["#", "//", "extern \"C\"", "}  // extern"]
                .iter()
                .any(|start| line.starts_with(start))
    };
    let lines: Vec<&str> = header.lines().filter(is_declaration).collect();
    format!(
        "// Private to the PHP package; C programs include uniflake.h. Written by `make header`.\n{}\n",
        lines.join("\n")
    )
}

/// The functions that `Uniflake::nextId()` calls when nothing goes wrong, without their prefix.
const FIRST_ID: [&str; 11] = [
    "begin_request",
    "fingerprint",
    "request_first_id",
    "settings_free",
    "settings_new",
    "settings_set_typed",
    "settings_set_variable",
    "take_warning",
    "thread_next_signed",
    "thread_try_next_id",
    "thread_try_next_id_for",
];

/// FNV-1a, because the standard library's hash may change with the compiler.
fn fingerprint(declarations: &str) -> u32 {
    let bytes = env!("CARGO_PKG_VERSION").bytes().chain(declarations.bytes());
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// PHP takes a struct that is declared twice for two types, so settings are `void *` here.
fn declarations_for_php(declarations: &str) -> String {
    let first_id = FIRST_ID.map(|name| {
        let start = format!("uniflake_{name}(");
        let found = declarations.split_inclusive(';').find(|text| text.contains(&start)).unwrap();
        let line = found.split_whitespace().collect::<Vec<_>>().join(" ");
        let line = line.replace("struct uniflake_settings", "void");
        format!("        {}\n", line.replace("uniflake_result", "int32_t"))
    });
    format!(
        "<?php\n\ndeclare(strict_types=1);\n\nnamespace Uniflake\\Internal;\n\n/**\n \
         * What this package expects of the library. Written by `make header`.\n *\n \
         * @internal\n */\nfinal class Declarations\n{{\n    public const FINGERPRINT = {};\n    \
         public const FIRST_ID = <<<'C'\n{}        C;\n}}\n",
        fingerprint(declarations),
        first_id.concat()
    )
}

/// Asking the library for these would cost each request more than its first ID does.
fn variables_for_php() -> String {
    let line = |name: &str| format!("        '{name}',\n");
    format!(
        "<?php\n\ndeclare(strict_types=1);\n\nnamespace Uniflake\\Internal;\n\n/**\n \
         * The environment variables that the library reads. Written by `make header`.\n *\n \
         * @internal\n */\nfinal class Variables\n{{\n    public const NAMES = [\n{}    ];\n    \
         public const OF_LAYOUT = [\n{}    ];\n    public const INTERNAL = [\n{}    ];\n}}\n",
        uniflake_core::internal::VARIABLES.map(line).concat(),
        uniflake_core::Settings::layout_variables().map(line).concat(),
        [CONFIGURED_VARIABLE, DATABASE_VARIABLE].map(line).concat()
    )
}

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)).unwrap()
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap().to_owned();
    words.fold(first, |text, word| text + &word[..1].to_uppercase() + &word[1..])
}

#[test]
fn every_language_lists_every_setting() {
    for setting in uniflake_core::internal::SETTINGS {
        let (name, variable, camel) = (setting.name, setting.variable, camel_case(setting.name));
        for (file, entry) in [
            ("bindings/c/src/settings.rs", format!("\"{name}\"")),
            ("python/uniflake/_types.py", format!("\n    {name}: ")),
            ("node/index.d.ts", format!("\n  {camel}?: ")),
            ("php/src/IdGenerator.php", format!(" {camel}?: ")),
            ("php/config/uniflake.php", format!("'{name}' => env('{variable}')")),
        ] {
            assert!(read(file).contains(&entry), "{file} lacks {entry:?}");
        }
    }
}

#[test]
fn headers_are_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let generate = |config| {
        let builder =
            cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
        let mut header = Vec::new();
        builder.generate().unwrap().write(&mut header);
        String::from_utf8(header).unwrap()
    };
    let header = generate(config.clone());
    config.export.exclude.clear();
    let declarations = for_php(&generate(config));
    for (name, fresh) in [
        ("bindings/c/fingerprint", format!("{}\n", fingerprint(&declarations))),
        ("php/src/Internal/Declarations.php", declarations_for_php(&declarations)),
        ("include/uniflake_php.h", declarations),
        ("include/uniflake.h", header),
        ("php/src/Internal/Variables.php", variables_for_php()),
    ] {
        let path = root.join("../..").join(name);
        if std::env::var_os("WRITE_HEADERS").is_some() {
            std::fs::write(&path, &fresh).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).unwrap() == fresh,
            "{name} is stale; run `make header`"
        );
    }
}
