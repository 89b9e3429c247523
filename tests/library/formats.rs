//! Each file format gives its text and its place, or a reason.

use std::io::{Cursor, Write};

use ruki::Cancel;
use ruki::archive::ArchiveOptions;
#[cfg(unix)]
use ruki::archive::Readers;

use crate::archive::Folder;

const ROW: &str = "Customer: Okonkwo; Paid on: 2024-03-05; Total: 1284.5";

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn relations(targets: &[(&str, &str)]) -> String {
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let each = targets
        .iter()
        .map(|(kind, target)| format!(r#"<Relationship Id="{target}" Type="{kinds}/{kind}" Target="{target}"/>"#));
    format!("<Relationships>{}</Relationships>", each.collect::<String>())
}

/// The table of [`ROW`], given what stands around each row and each cell.
fn table(row: [&str; 2], cell: [&str; 2]) -> String {
    let write = |cells: [&str; 3]| {
        format!("{}{}{}", row[0], cells.map(|text| [cell[0], text, cell[1]].concat()).concat(), row[1])
    };
    [["Customer", "Paid on", "Total"], ["Okonkwo", "2024-03-05", "1284.5"]].map(write).concat()
}

fn pdf(pages: &[&str], trailer: &str) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 5 + 2 * page)).collect();
    let key = "00".repeat(32);
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!(
            "<</Type/Pages/Count {}/Kids[{kids}]/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>>>",
            pages.len()
        ),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".into(),
        format!("<</Filter/Standard/V 1/R 2/O<{key}>/U<{key}>/P -4>>"),
    ];
    for text in pages {
        let content = format!("BT /F 12 Tf 50 700 Td ({text}) Tj ET");
        objects.push(format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R>>", objects.len() + 2));
        objects.push(format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut offsets) = ("%PDF-1.4\n".to_owned(), "0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(&objects) {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!("{file}xref\n0 {size}\n{offsets}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF")
        .into()
}

#[test]
fn a_table_row_keeps_its_column_names_in_every_format() {
    let html =
        format!("<h2>Bills</h2><table>{}</table><script>Okonkwo</script>", table(["<tr>", "</tr>"], ["<td>", "</td>"]));
    let word =
        format!("<document><tbl>{}</tbl></document>", table(["<tr>", "</tr>"], ["<tc><p><r><t>", "</t></r></p></tc>"]));
    let open = table(["<table-row>", "</table-row>"], ["<table-cell><p>", "</p></table-cell>"]);
    let mail = format!("From: a@example.org\nSubject: Bills\nContent-Type: text/html\n\n{html}\n");
    let book = r#"<package><item id="c" href="a%20b.xhtml"/><itemref idref="c"/></package>"#;
    let files: [(&str, Vec<u8>); 14] = [
        ("a.md", "# Bills\r\nCustomer | Paid on | Total\r\n:--|--|--:\r\n| Okonkwo | 2024-03-05 | 1284.5 |".into()),
        ("a.csv", "Bills of 2024\n\nCustomer,Paid on,Total\r\n,,\n\"Okonkwo\",2024-03-05,1284.5\n".into()),
        ("b.CSV", table(["", "\n"], ["", ";"]).into()),
        ("a.tsv", table(["", "\n"], ["", "\t"]).into()),
        ("a.json", r#"[{"Customer": "Okonkw\u006f", "Paid on": "2024-03-05", "Total": 1284.5}]"#.into()),
        ("a.html", html.clone().into()),
        (
            "a.fb2",
            format!("<FictionBook><table>{}</table></FictionBook>", table(["<tr>", "</tr>"], ["<td>", "</td>"])).into(),
        ),
        ("a.rtf", format!("{{\\rtf1 {}}}", table(["\\intbl ", "\\row "], ["", "\\cell "])).into()),
        ("a.docx", zip(&[("_rels/.rels", &relations(&[("officeDocument", "word/d.xml")])), ("word/d.xml", &word)])),
        ("a.odt", zip(&[("content.xml", &format!("<body><table>{open}</table></body>"))])),
        (
            "a.epub",
            zip(&[
                ("META-INF/container.xml", r#"<c><rootfile full-path="o/p.opf"/></c>"#),
                ("o/p.opf", book),
                ("o/a b.xhtml", &html),
            ]),
        ),
        ("a.eml", mail.clone().into()),
        (
            "a.mbox",
            format!(
                "From a Mon Jan  1 00:00:00 2024\nSubject: One\n\nHello.\n\nFrom a Mon Jan  1 00:00:00 2024\n{mail}"
            )
            .into(),
        ),
        ("a.rs", format!("// {ROW}").into()),
    ];
    for (name, bytes) in files {
        let hits = Folder::new([(name, bytes)]).search("Okonkwo");
        assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.text.trim_start_matches("// "))), [ROW], "{name}");
    }
}

#[test]
fn a_table_in_a_pdf_is_told_by_its_columns_and_a_form_is_not_taken_for_one() {
    let page = |rows: &[&[&str]]| {
        let cells =
            (0..).zip(rows).flat_map(|(row, cells)| (0..).zip(*cells).map(move |(column, text)| (row, column, text)));
        let draw = |(row, column, text): (u32, u32, &&str)| {
            let wrapped = text.replace('\n', ") Tj 0 -13 Td (");
            format!(") Tj 1 0 0 1 {} {} Tm ({wrapped}", 50 + 130 * column, 700 - 30 * row)
        };
        Folder::new([("a.pdf", pdf(&[&String::from_iter(cells.map(draw))], ""))]).best("Okonkwo").text
    };
    let header = &["Customer", "Paid on", "Total"][..];
    assert_eq!(page(&[&["Bills"], header, &["Lang", "2024-01-09", "7"], &["Okonkwo", "2024-03-05", "1284.5"]]), ROW);
    assert_eq!(page(&[header, &["Ada\nOkonkwo", "", "12"]]), "Customer: Ada Okonkwo; Total: 12");
    assert_eq!(page(&[&["", "2023", "2024", "2025"], &["Okonkwo", "5", "", "7"]]), "Okonkwo; 2023: 5; 2025: 7");
    let form: [&[&str]; 3] =
        [&["Firm", "Lang", "Make", "Volvo"], &["Name", "Okonkwo", "Year", "2019"], &["Town", "Oslo", "Colour", "Red"]];
    assert_eq!(page(&form), "Name Okonkwo Year 2019");
}

#[test]
fn a_source_names_its_page_slide_row_or_heading() {
    let text = |text: &str| format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#);
    let rows = format!(
        r#"<row r="2">{}{}</row><row r="5">{}<c><v>0.30000000000000004</v></c></row>"#,
        text("Who"),
        text("Share"),
        text("quokka")
    );
    let workbook = zip(&[
        ("_rels/.rels", &relations(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            r#"<workbook xmlns:r="r"><sheets><sheet name="Zoo" sheetId="1" r:id="worksheets/s.xml"/></sheets></workbook>"#,
        ),
        ("xl/_rels/workbook.xml.rels", &relations(&[("worksheet", "worksheets/s.xml")])),
        ("xl/worksheets/s.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ]);
    let slides = zip(&[
        ("_rels/.rels", &relations(&[("officeDocument", "ppt/p.xml")])),
        ("ppt/p.xml", r#"<p><sldId id="b.xml"/><sldId id="a.xml"/></p>"#),
        ("ppt/_rels/p.xml.rels", &relations(&[("slide", "a.xml"), ("slide", "b.xml")])),
        ("ppt/a.xml", "<sld><p><t>quokka</t></p></sld>"),
        ("ppt/b.xml", "<sld><p><t>first</t></p></sld>"),
    ]);
    let rtf = r"{\rtf1\ansicpg1251{\fonttbl{\f0 Arial;}}One\par quokka \'f9\'f3\u1082?\u1072\'3f}";
    for (name, bytes, place, text) in [
        ("a.pdf", pdf(&["one", "", "quokka"], ""), ", page 3", "quokka"),
        ("a.pptx", slides, ", page 2", "quokka"),
        ("a.xlsx", workbook, ", sheet Zoo, row 5", "Who: quokka; Share: 0.3"),
        ("a.csv", "Who;Share\n\nquokka;0,3".into(), ":3", "Who: quokka; Share: 0,3"),
        ("a.md", "| Who | Sign |\n|-|-|\n| quokka | \\| |".into(), ":3", "Who: quokka; Sign: |"),
        ("a.html", "<h1>Zoo</h1><p>One<p>quok<b>ka</b>".into(), ", paragraph 2 (Zoo)", "quokka"),
        ("a.rtf", rtf.into(), ", paragraph 2", "quokka щука"),
    ] {
        let hit = Folder::new([(name, bytes)]).best("quokka");
        assert!(hit.source().to_string().ends_with(&format!("{name}{place}")) && hit.text == text, "{hit:?}");
    }
}

#[test]
fn each_file_that_cannot_be_read_is_listed_with_its_reason() {
    let (good, mut bomb) = (pdf(&["quokka"], ""), zip(&[("a", "b")]));
    // The last byte of the unpacked size, in the zip file's directory.
    let entry = bomb.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bomb[entry + 27] = 0x7f;
    let folder = Folder::new([
        ("bomb.xlsx", bomb),
        ("cut.docx", zip(&[("a", "b")])[..30].to_vec()),
        ("cut.pdf", good[..good.len() / 2].to_vec()),
        ("good.pdf", good.clone()),
        ("huge.txt", Vec::new()),
        ("locked.pdf", pdf(&["quokka"], "/Encrypt 4 0 R/ID[<00><00>]")),
        ("photo.jpg", vec![0xff]),
        ("scan.pdf", pdf(&[""], "")),
    ]);
    std::fs::File::create(folder.path("huge.txt")).unwrap().set_len(300 << 20).unwrap();
    let reasons: Vec<_> = folder.contents().skipped.into_iter().map(|file| file.reason).collect();
    let expected = [
        "larger than 256 MB when unpacked",
        "damaged",
        "damaged",
        "larger than 256 MB",
        "it needs a password",
        "ruki does not read .jpg",
        "no text layer",
    ];
    assert!(
        reasons.len() == 7 && reasons.iter().zip(expected).all(|(reason, start)| reason.starts_with(start)),
        "{reasons:?}"
    );
    assert_eq!(folder.best("quokka").path, "good.pdf");
}

#[cfg(unix)]
#[test]
fn a_converter_reads_what_ruki_cannot_and_a_crashed_helper_costs_one_file() {
    use crate::programs::program;

    let folder = Folder::new([("-a.old", "one\x0cquokka"), ("b.html", "quokka")]);
    let read = |command| {
        let converters = [("old".into(), program(command, &["{path}"]))].into();
        let readers = Readers { converters, helper: Some(program("sh", &["-c", "kill -SEGV $$"])) };
        folder.open_with(ArchiveOptions { readers, ..ArchiveOptions::default() }).refresh(&Cancel::default()).unwrap()
    };
    assert!(read("no-such-program").contents().skipped[0].reason.starts_with("cannot start no-such-program"));
    let archive = read("cat");
    assert_eq!(
        (archive.search("quokka", 9).unwrap().hits[0].place.page, &*archive.contents().skipped[0].path),
        (Some(2), "b.html")
    );
}

/// `RUKI_DOCUMENTS` is a folder with the samples of py-pdf and markitdown.
#[test]
#[ignore = "needs RUKI_DOCUMENTS"]
fn public_documents_are_read() {
    let archive =
        ruki::archive::Archive::open(&[std::env::var("RUKI_DOCUMENTS").unwrap().into()], ArchiveOptions::default())
            .unwrap();
    let contents = archive.refresh(&Cancel::default()).unwrap().contents();
    let reasons: Vec<_> = contents.skipped.iter().map(|file| file.reason.as_str()).collect();
    assert_eq!((contents.files, reasons), (10, vec!["it needs a password"]));
    let found = archive.refresh(&Cancel::default()).unwrap().search("Readability counts", 1).unwrap();
    assert!(found.hits[0].text.contains("Readability counts."), "{found:?}");
    for (query, row) in [("Denmark", "Population (millions): 5.8"), ("Paint Labor", "Hours: 1.5; Rate: 150; Cost: 225")]
    {
        let found = archive.refresh(&Cancel::default()).unwrap().search(query, 1).unwrap();
        assert!(found.hits[0].text.contains(row), "{found:?}");
    }
}

#[cfg(unix)]
const SCAN: &str = r#"for n in $(seq $(pdfinfo "$0" | awk '/^Pages:/ {print $2}')); do pdftoppm -r 300 -f $n -l $n "$0" | tesseract - -; printf '\f'; done"#;

/// The converters are those of docs/archive.md.
#[cfg(unix)]
#[test]
#[ignore = "needs Tesseract, Poppler, libtiff, catdoc and LibreOffice"]
fn scans_and_old_office_files_are_read() {
    use crate::programs::program;

    let folder = Folder::new([
        ("../scan.pdf", pdf(&["The gate code is 4471"], "")),
        ("../alarm.pdf", pdf(&["The alarm code is 9052"], "")),
        ("../bills.csv", table(["", "\n"], ["", ","]).into()),
        ("../old.txt", "\u{feff}Щука плывёт".into()),
    ]);
    let make = "set -e; export HOME=$PWD/..; pdftoppm -png -r 200 -singlefile ../scan.pdf photo; \
        pdftoppm -tiff -gray -r 200 -singlefile ../alarm.pdf ../alarm; tiff2pdf -z -o alarm.pdf ../alarm.tif; \
        soffice --headless --convert-to doc ../old.txt; \
        for kind in xls ods; do soffice --headless --convert-to $kind ../bills.csv; done";
    assert!(
        std::process::Command::new("sh")
            .args(["-c", make])
            .current_dir(folder.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let converters = [
        ("png".into(), program("tesseract", &["{path}", "-"])),
        ("pdf".into(), program("sh", &["-c", SCAN, "{path}"])),
        ("doc".into(), program("catdoc", &["-w", "-d", "utf-8", "{path}"])),
    ];
    let readers = Readers { converters: converters.into(), helper: None };
    let archive =
        folder.open_with(ArchiveOptions { readers, ..ArchiveOptions::default() }).refresh(&Cancel::default()).unwrap();
    let best = |query| archive.search(query, 1).unwrap().hits.remove(0).text;
    assert_eq!([best("gate"), best("щуки")], ["The gate code is 4471", "Щука плывёт"]);
    assert_eq!(best("alarm"), "The alarm code is 9052");
    let rows = archive.search("Okonkwo", 9).unwrap().hits;
    assert_eq!(
        Vec::from_iter(rows.iter().map(|hit| (&*hit.path, &*hit.text, hit.place.row))),
        ["bills.ods", "bills.xls"].map(|path| (path, ROW, Some(2)))
    );
}

#[test]
fn an_attachment_is_decoded_whether_or_not_it_names_its_character_set() {
    let letter = "Договор аренды гаража подписан в Твери на пять лет.";
    for charset in ["", "; charset=windows-1251"] {
        let head = format!(
            "Subject: One\nContent-Type: text/plain{charset}\nContent-Disposition: attachment; filename=a.txt\n\n"
        );
        let mail = [head.as_bytes(), &encoding_rs::WINDOWS_1251.encode(letter).0].concat();
        let hits = Folder::new([("a.eml", mail)]).search("гараж");
        assert!(hits.iter().any(|hit| hit.text.contains(letter)), "{charset}: {hits:?}");
    }
}
