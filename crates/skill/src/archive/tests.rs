use std::io::Write;

use rawzip::ZipArchiveWriter;

use super::*;
use crate::Limits;
use crate::bundle::deflate;

fn entry<'a>(path: &'a str, content: &[u8]) -> Entry<'a> {
    Entry {
        path,
        executable: false,
        size: content.len() as u64,
        crc32: crc32fast::hash(content),
        deflated: deflate(content).into(),
    }
}

/// Each file of a new upload as `path executable content`.
fn accepted(zip: &[u8]) -> Result<Vec<String>, Error> {
    let archive = Archive::in_memory(zip)?;
    let mut inflater = Inflater::default();
    let mut files = Vec::new();
    for member in check_canonical(&archive, &Limits::default())? {
        let content = String::from_utf8_lossy(inflater.inflate(&archive, &member)?);
        files.push(format!("{} {} {content}", member.path, member.executable));
    }
    Ok(files)
}

#[test]
fn keeps_names_bytes_and_execute_bits() {
    let script = Entry {
        executable: true,
        ..entry("run me", b"#!")
    };
    let zip = write(&[script, entry("茶/空", b"")]).unwrap();
    assert_eq!(accepted(&zip).unwrap(), ["run me true #!", "茶/空 false "]);

    let zip = write(&[entry("10:30", b"")]).unwrap();
    assert!(Archive::in_memory(&zip).unwrap().member("10:30").is_ok());
}

#[test]
fn an_entry_cannot_inflate_past_its_declared_size() {
    let bomb = Entry {
        size: 10,
        crc32: crc32fast::hash(&[0; 10]),
        ..entry("a", &[0; 100_000])
    };
    assert!(accepted(&write(&[bomb]).unwrap()).is_err());
}

#[test]
fn bytes_outside_the_entries_are_refused() {
    let zip = write(&[entry("a", b"1")]).unwrap();
    assert!(accepted(&[&zip[..], b"more"].concat()).is_err());
    assert!(accepted(&[&zip[..], &zip[..]].concat()).is_err());
}

#[test]
fn no_changed_byte_alters_the_content_unnoticed() {
    let zip = write(&[entry("SKILL.md", b"steep for three minutes")]).unwrap();
    for place in 0..zip.len() {
        let mut changed = zip.clone();
        changed[place] ^= 0x41;
        if let Ok(files) = accepted(&changed) {
            assert_eq!(files, accepted(&zip).unwrap(), "byte {place}");
        }
    }
}

#[test]
fn another_writers_layout_is_read_but_is_no_new_upload() {
    let mut zip = ZipArchiveWriter::new(Vec::new());
    let (mut file, config) = zip.new_file("SKILL.md").start().unwrap();
    let mut writer = config.wrap(&mut file);
    writer.write_all(b"Steep.").unwrap();
    let (_, sums) = writer.finish().unwrap();
    file.finish(sums).unwrap();
    let zip = zip.finish().unwrap();

    assert!(accepted(&zip).is_err());
    let archive = Archive::in_memory(&zip).unwrap();
    let member = archive.member("SKILL.md").unwrap();
    let mut inflater = Inflater::default();
    assert_eq!(inflater.inflate(&archive, &member).unwrap(), b"Steep.");
}
