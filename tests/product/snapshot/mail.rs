use std::fs;

use itertools::Itertools;

use super::{Normalized, WEEK, ids, normalize, saved_forms, text};
use crate::program::{Shell, case};

const DATE: &str = "Date: Tue, 22 Sep 2026 10:00:00 +0200\n";

#[test]
fn a_from_line_in_a_body_splits_nothing_however_the_file_was_saved() {
    let shell = Shell::new();
    let clean = fs::read_to_string(case("15-mbox-from-line/in.mbox")).unwrap();
    let rows = |content: &[u8]| {
        shell.write("in.mbox", content);
        normalize(&shell, "rows", &format!("mail --input in.mbox {WEEK}")).rows
    };
    let expected = rows(clean.as_bytes());
    assert_eq!(
        ids(&expected),
        "1@mail.example 2@mail.example 3@mail.example"
    );
    assert!(
        text(&expected[0]["payload"]["content"])
            .ends_with("From Monday the shed opens at nine.\nSee you there.")
    );
    for form in saved_forms(&clean)
        .into_iter()
        .chain([clean.replace("From Monday", ">From Monday").into()])
    {
        assert_eq!(rows(&form), expected);
    }
}

#[test]
fn a_folder_gives_every_mailbox_in_it_whatever_its_name() {
    let shell = Shell::new();
    let mail =
        |id: &str| format!("From - Tue Sep 22 10:00:00 2026\nMessage-ID: <{id}>\n{DATE}\nText\n");
    for (file, id) in [
        ("Inbox", "a"),
        ("Archives.sbd/v1.2", "b"),
        ("old.mbox", "c"),
        ("2026.mbox", "d"),
    ] {
        shell.write(&format!("mail/{file}"), mail(id));
    }
    shell.write("mail/Inbox.msf", "// <!-- <mdb:mork:z v=\"1.4\"/> -->\n");
    shell.write("mail/notes", "From now on, file it.\n");
    shell.write("mail/tmp/19", mail("half"));
    shell.bash("gzip mail/2026.mbox; mkdir mail/cur").exits(0);
    assert_eq!(
        ids(&normalize(&shell, "rows", &format!("mail --input mail {WEEK}")).rows),
        "a b c d"
    );
}

#[test]
fn a_mail_is_the_same_in_any_charset_and_any_container() {
    let shell = Shell::new();
    let mail = |charset: &str, body: &[u8]| {
        [
            format!("From: a@mail.example\n{DATE}Content-Type: text/plain; charset={charset}\n\n")
                .as_bytes(),
            body,
            b"\n",
        ]
        .concat()
    };
    shell.write("one.eml", mail("utf-8", "中文".as_bytes()));
    shell.write("box/cur/17:2,S", mail("gb2312", b"\xd6\xd0\xce\xc4"));
    shell.write("box/tmp/18", "half a mail");
    shell.write(
        "in.mbox",
        [b"From x\n", &mail("big5", b"\xa4\xa4\xa4\xe5")[..], b"\n"].concat(),
    );
    let rows = ["one.eml", "box", "in.mbox"]
        .map(|input| normalize(&shell, "rows", &format!("mail --input {input} {WEEK}")).rows);
    assert!(rows.iter().all_equal() && rows[0].len() == 1, "{rows:#?}");
    assert_eq!(
        [
            &rows[0][0]["payload"]["content"],
            &rows[0][0]["occurred_at"]
        ],
        ["中文", "2026-09-22T08:00:00.000Z"]
    );
}

#[test]
fn an_id_does_not_depend_on_the_window_and_raw_headers_keep_their_letters() {
    let shell = Shell::new();
    let mail = |day| {
        format!(
            "From x\nMessage-ID: <1@x>\nSubject: Thé\nDate: {day} Sep 2026 08:00:00 +0000\n\n\
             Text\n\nFrom here on\nFrom: a\nTo: b\n\n"
        )
    };
    shell.write(
        "in.mbox",
        (mail(1) + &mail(22)).chars().map(|c| c as u8).collect_vec(),
    );
    let [all, week] = ["", WEEK]
        .map(|window| normalize(&shell, "rows", &format!("mail --input in.mbox {window}")).rows);
    assert_eq!(
        (&all[1..], text(&week[0]["payload"]["subject"])),
        (&week[..], "Thé")
    );
}

#[test]
fn no_mail_is_lost_for_its_id_or_its_date() {
    let shell = Shell::new();
    let with_id = format!("{DATE}Message-ID: <same@mail.example>\n");
    let mails = [
        (DATE, "no id"),
        (DATE, "no id either"),
        (&with_id, "first"),
        (&with_id, "first"),
        (&with_id, "second"),
        ("", "no date"),
        ("Date: Thu, 1 Jan 2099 00:00:00 +0000\n", "future"),
        ("Date: Thu, 1 Jan 2015 00:00:00 +0000\n", "old"),
    ];
    shell.write(
        "in.mbox",
        mails
            .iter()
            .map(|(headers, body)| {
                format!("From x\nFrom: a@mail.example\nSubject: s\n{headers}\n{body}\n\n")
            })
            .join(""),
    );
    let Normalized { rows, .. } =
        normalize(&shell, "rows", &format!("mail --input in.mbox {WEEK}"));
    assert_eq!(
        rows.iter()
            .map(|row| text(&row["payload"]["content"]))
            .sorted()
            .join(", "),
        "first, future, no date, no id, no id either, second"
    );
    shell.ok("manifest snapshot --input rows.jsonl --output -");

    shell.write("notes.txt", "Shopping list\n");
    shell
        .run("normalize mail --input notes.txt")
        .exits(1)
        .says("this is not mail");
}

#[test]
fn an_empty_first_message_or_line_hides_no_mail() {
    let shell = Shell::new();
    let separator = "From - Tue Sep 22 10:00:00 2026\n";
    let mail = |id: &str| format!("{separator}Message-ID: <{id}>\n{DATE}\nText\n");
    shell.write("mail/in.mbox", format!("{separator}\n{}", mail("a")));
    shell.write("mail/Inbox", format!("\n{}", mail("b")));
    assert_eq!(
        ids(&normalize(&shell, "rows", "mail --input mail").rows),
        "a b"
    );
}
