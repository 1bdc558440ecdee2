-- A workspace of format version 1. Never edit it: every release must still open it.
PRAGMA application_id = 1349209198;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
INSERT INTO "files" VALUES('944a30a8dc81fbbbb361d6ac588af299b8523d6e743acf255ab405c476680c42',X'77656C6C2C647275670A4130312C444D534F0A');
CREATE TABLE log (
        id INTEGER PRIMARY KEY, plate TEXT NOT NULL, kind TEXT NOT NULL, author TEXT NOT NULL,
        user TEXT NOT NULL, time TEXT NOT NULL, body TEXT NOT NULL);
INSERT INTO "log" VALUES(1,'abababababababababababababababababababababababababababababababab','decide','tab 1','ada','2026-03-01T10:00:00+00:00','[{"action": "swap", "wells": ["A05"], "color": 12, "brighter": ["minor"], "major": null, "minor": null, "low": null, "high": null, "method": null, "note": "third band", "user": "ada", "time": "2026-03-01T10:00:00+00:00"}]');
INSERT INTO "log" VALUES(2,'abababababababababababababababababababababababababababababababab','decide','tab 2','bo','2026-03-01T10:00:00+00:00','[{"action": "mask", "wells": [], "color": 13, "brighter": [], "major": null, "minor": null, "low": 5.5, "high": 6.0, "method": null, "note": "", "user": "bo", "time": "2026-03-01T10:00:00+00:00"}, {"action": "exclude_well", "wells": ["B07"], "color": null, "brighter": [], "major": null, "minor": null, "low": null, "high": null, "method": null, "note": "", "user": "bo", "time": "2026-03-01T10:00:00+00:00"}]');
INSERT INTO "log" VALUES(3,'abababababababababababababababababababababababababababababababab','decide','tab 1','ada','2026-03-01T10:00:00+00:00','[{"action": "take", "wells": ["C03"], "color": 44, "brighter": [], "major": 9.5, "minor": 8.25, "low": null, "high": null, "method": "kmeans", "note": "", "user": "ada", "time": "2026-03-01T10:00:00+00:00"}]');
INSERT INTO "log" VALUES(4,'abababababababababababababababababababababababababababababababab','undo','tab 2','bo','2026-03-01T10:00:00+00:00','2');
INSERT INTO "log" VALUES(5,'abababababababababababababababababababababababababababababababab','redo','tab 2','bo','2026-03-01T10:00:00+00:00','2');
INSERT INTO "log" VALUES(6,'abababababababababababababababababababababababababababababababab','undo','tab 1','ada','2026-03-01T10:00:00+00:00','3');
INSERT INTO "log" VALUES(7,'abababababababababababababababababababababababababababababababab','settings','','ada','2026-03-01T10:00:00+00:00','{"method": "bayes", "alpha_c": 0.03}');
INSERT INTO "log" VALUES(8,'abababababababababababababababababababababababababababababababab','design','','bo','2026-03-01T10:00:00+00:00','{"revision": "R1", "plate_map": {"name": "map.csv", "sha256": "944a30a8dc81fbbbb361d6ac588af299b8523d6e743acf255ab405c476680c42"}, "group": "lot 7"}');
CREATE TABLE plates (
        digest TEXT PRIMARY KEY, name TEXT NOT NULL, path TEXT, opened TEXT);
INSERT INTO "plates" VALUES('abababababababababababababababababababababababababababababababab','OLD_PLATE','/data/OLD_PLATE','2026-03-01T09:00:00.000000+00:00');
CREATE INDEX log_by_plate ON log (plate, id);
COMMIT;
