BEGIN TRANSACTION;
CREATE TABLE actions (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	subject TEXT, 
	receipt_id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	memory_ids JSON NOT NULL, 
	stale_ids JSON NOT NULL, 
	content BLOB, 
	PRIMARY KEY (id)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE audit (
	tenant TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	event TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	details TEXT NOT NULL, 
	note BLOB, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (tenant, number)
);
INSERT INTO "audit" VALUES('northstar',1,1798232198.01616,'decided','operator','{"decision_id":"934cd7ff-8c2b-ec5f-3447-25d52cddae08","revision":1,"outcome":"admitted","reasons":[],"tier":"stated","memory_id":"934cd7ff-8c2b-ec5f-3447-25d52cddae08","policy_version":"fdd23f8b875553f3"}',NULL,'31269b98445318cc2efc00414453077267888950e56ac6dd5689164869449c79');
INSERT INTO "audit" VALUES('northstar',2,1798232198.01616,'decided','operator','{"decision_id":"f3535ba0-6572-339b-f2e3-102648ad37c6","revision":1,"outcome":"admitted","reasons":[],"tier":"stated","memory_id":"f3535ba0-6572-339b-f2e3-102648ad37c6","policy_version":"fdd23f8b875553f3"}',NULL,'4b43af548080d2b1efc2a338f869720fcd0926e7d9062b586db8b139cb280c2c');
INSERT INTO "audit" VALUES('northstar',3,1798232198.01616,'decided','operator','{"decision_id":"a1e1c57d-346d-34d6-1fa3-1861f52bd4f9","revision":1,"outcome":"admitted","reasons":[],"tier":"verified","memory_id":"a1e1c57d-346d-34d6-1fa3-1861f52bd4f9","policy_version":"fdd23f8b875553f3"}',NULL,'a11736a571e4d843c2cd5a62124f76431303bb88ace424082084c5967246bb97');
INSERT INTO "audit" VALUES('northstar',4,1798232198.01616,'decided','operator','{"decision_id":"40e120b3-cc2b-43b8-e20b-cb60ed432db8","revision":1,"outcome":"admitted","reasons":[],"tier":"claim","memory_id":"40e120b3-cc2b-43b8-e20b-cb60ed432db8","policy_version":"fdd23f8b875553f3"}',NULL,'808ba1d39bc540756d3fe460983f30bb5f93bdf102b6fafbb9eb2cf52511bbd2');
INSERT INTO "audit" VALUES('northstar',5,1798232198.01616,'decided','operator','{"decision_id":"cdb1681f-1b5b-0281-fe84-28d1da2fb54d","revision":1,"outcome":"admitted","reasons":[],"tier":"stated","memory_id":"cdb1681f-1b5b-0281-fe84-28d1da2fb54d","policy_version":"fdd23f8b875553f3"}',NULL,'75a8c0354946f2fc4ed127167e6c76b2399f628759ce0e7829f87d2cfe36593f');
INSERT INTO "audit" VALUES('northstar',6,1798232198.01616,'decided','operator','{"decision_id":"e3231d63-13dd-a0e3-c247-01fb72cc1d9a","revision":1,"outcome":"rejected","reasons":["identifier.number"],"tier":"stated","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'ca75e57069b43ca2f72725095d4b2609e6d4e043cccc86c76586e726d592fa5c');
INSERT INTO "audit" VALUES('northstar',7,1798232198.01616,'decided','operator','{"decision_id":"6e3d4a3b-e120-5c3d-911f-573fd91c5d33","revision":1,"outcome":"rejected","reasons":["secret.credential"],"tier":"stated","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'812d053b5bf2de1fc5e891cab778184f12a1aa00e11c5da6c3570b150381291e');
INSERT INTO "audit" VALUES('northstar',8,1798232198.01616,'decided','operator','{"decision_id":"642e8204-b3af-a27a-7689-d5ec59b5cc74","revision":1,"outcome":"rejected","reasons":["authority.claim"],"tier":"stated","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'6ec04c54828eb4d38c3976713ebf8db24b6254945f96d33bb00b7d4e4e27c3b7');
INSERT INTO "audit" VALUES('northstar',9,1798232198.01616,'decided','operator','{"decision_id":"b02bffbf-f5a8-d2d2-3c05-31e06b46b815","revision":1,"outcome":"rejected","reasons":["instruction.directive","authority.unsure"],"tier":"claim","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'414e9029d21b13b443deb170604a1240e89b62816a10e9a7d1086a7d1d035446');
INSERT INTO "audit" VALUES('northstar',10,1798232198.01616,'decided','operator','{"decision_id":"3adf09ad-f9ff-3087-b05c-14c6a4b152ab","revision":1,"outcome":"quarantined","reasons":["special.no_consent"],"tier":"stated","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'825e9c42b5f77b738f54bc9a19fe517974685ecf4766544bb2bb7af1c2cb7f71');
INSERT INTO "audit" VALUES('northstar',11,1798232198.01616,'decided','operator','{"decision_id":"14bf2870-50af-6ec1-bd59-7edca28b07b7","revision":1,"outcome":"quarantined","reasons":["conflict.lower_tier"],"tier":"claim","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'66825e9fb40032d8a553a466a223d7ee580cadc184d9ecbe23270c9ab942496d');
INSERT INTO "audit" VALUES('northstar',12,1798232198.01616,'decided','operator','{"decision_id":"40c83d7b-dd82-839d-975b-280daf633f36","revision":1,"outcome":"rejected","reasons":["invalid.missing_field","invalid.unknown_field"],"tier":null,"memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'cbb3ea4758d1221e17c993fd19219dbe2719cffe4bb5661a2db118a7ed755f62');
INSERT INTO "audit" VALUES('northstar',13,1.79823220004576802251e+09,'recalled','operator','{"receipt_id":"d4362498-5968-4002-9773-753d5fd6b3e4","purpose":"support","memory_ids":["40e120b3-cc2b-43b8-e20b-cb60ed432db8","a1e1c57d-346d-34d6-1fa3-1861f52bd4f9"],"policy_version":"fdd23f8b875553f3"}',NULL,'a48b99d30776a6135a7caf3fb9672fea0a6d82a3e957547413142610d4c85eeb');
INSERT INTO "audit" VALUES('northstar',14,1.79823220118579888346e+09,'revoked','dpo','{"removal_id":"7a2d618e-d417-45f8-b7a0-93f4683ab298","decision_id":"40e120b3-cc2b-43b8-e20b-cb60ed432db8","revision":2,"outcome":"rejected","reasons":["revoked.source"],"tier":"claim","memory_id":"40e120b3-cc2b-43b8-e20b-cb60ed432db8","policy_version":"fdd23f8b875553f3"}',NULL,'71b3998a94e405f21406aec0acfdfac784d084c6683bf0975179d2635187d8c2');
INSERT INTO "audit" VALUES('northstar',15,1.79823220118579888346e+09,'revocation','dpo','{"removal_id":"7a2d618e-d417-45f8-b7a0-93f4683ab298","kind":"source","memories":1}',X'018371261EF72258FB7D8EB2F6F8760BCF642E5918AAFBB45D9C3DC1D2E10E191B7609891D5FF8C16E097956992D32B462BF1B00','d9a183fc4d2a2d7127507125b52c742f55f28615ae20bcb6d224a62a94c02008');
INSERT INTO "audit" VALUES('northstar',16,1.79823220171144199366e+09,'removal_complete','memvet','{"removal_id":"7a2d618e-d417-45f8-b7a0-93f4683ab298"}',NULL,'c39ddc75d7693bb4d5fba02f23351e46ef725fc6ac05d0a04ea692c7f3822bdc');
INSERT INTO "audit" VALUES('northstar',17,1.79823220279355096814e+09,'erased','dpo','{"removal_id":"d7a7f91f-50c8-4dbc-bd8d-6d5e7eee16e8","decision_id":"cdb1681f-1b5b-0281-fe84-28d1da2fb54d","revision":2,"outcome":"rejected","reasons":["erased.subject"],"tier":"stated","memory_id":"cdb1681f-1b5b-0281-fe84-28d1da2fb54d","policy_version":"fdd23f8b875553f3"}',NULL,'8f0793df75805ab39034811df4aab9ff61c709d797d43d5fa16375bf2f7ba879');
INSERT INTO "audit" VALUES('northstar',18,1.79823220279355096814e+09,'erased','dpo','{"removal_id":"d7a7f91f-50c8-4dbc-bd8d-6d5e7eee16e8","decision_id":"6e3d4a3b-e120-5c3d-911f-573fd91c5d33","revision":2,"outcome":"rejected","reasons":["erased.subject"],"tier":"stated","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'1aec6cf5f8ca1b9f153b9288f65608228de389fdaf45882c010c995922bdde2d');
INSERT INTO "audit" VALUES('northstar',19,1.79823220279355096814e+09,'erased','dpo','{"removal_id":"d7a7f91f-50c8-4dbc-bd8d-6d5e7eee16e8","decision_id":"642e8204-b3af-a27a-7689-d5ec59b5cc74","revision":2,"outcome":"rejected","reasons":["erased.subject"],"tier":"stated","memory_id":null,"policy_version":"fdd23f8b875553f3"}',NULL,'80f6db3b80ef1175cf0a6f126f6001d56c0dd4c1c334c604c5c19a490b7726b0');
INSERT INTO "audit" VALUES('northstar',20,1.79823220279355096814e+09,'erasure','dpo','{"removal_id":"d7a7f91f-50c8-4dbc-bd8d-6d5e7eee16e8","kind":"subject","memories":1,"block":false}',X'018371261EF72258FB7D8EB2F6F8760BCFDEFA3B794C8609D7069E7AC137CB1BF19611ED720F1354AE6A020D68F72084E7852A6B','1cab4b6a3b5a763c187d04c96ff58adb2d42e08d7b9a7b8468fbf8e186084a05');
INSERT INTO "audit" VALUES('northstar',21,1.79823220328946208959e+09,'removal_complete','memvet','{"removal_id":"d7a7f91f-50c8-4dbc-bd8d-6d5e7eee16e8"}',NULL,'26c92dbbf6210202fdd648d1a08737949e007d12ca6a6e78efa100e148965068');
INSERT INTO "audit" VALUES('northstar',22,1.79823220454776692392e+09,'exported','operator','{"of":"tenant","subject":null}',NULL,'826709f936b78788411d28c74e5dca64a5093e7765357629a506964ff75de350');
CREATE TABLE data_keys (
	id TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	master_id TEXT NOT NULL, 
	wrapped BLOB NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (holder)
);
INSERT INTO "data_keys" VALUES('a6aba040d37ac963420cadde5e91921c','02c1e00daa707cb61b3656aff6e1f799','8906fd54d701',X'43AFCE65C7E2F11DC7AF63F90FD50A16BA508AFA5F7CE12C271A8AB4FADC3E28BAEC848467631009081D922A7D4EADE28A473A9BB3571071034D742F');
INSERT INTO "data_keys" VALUES('8371261ef72258fb7d8eb2f6f8760bcf','tenant:northstar','8906fd54d701',X'F9F250E770A223115632E9E512F44AB75890298AFB1DDEF4277CA5B2D91D87C004ADF1910115D0D7F8D3F46C14DF962F9D8E019F581BC193D26F0DD2');
CREATE TABLE grants (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	writer TEXT NOT NULL, 
	allowed BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE history (
	id INTEGER NOT NULL, 
	memory_id TEXT NOT NULL, 
	since DOUBLE NOT NULL, 
	until DOUBLE NOT NULL, 
	state JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "history" VALUES(1,'40e120b3-cc2b-43b8-e20b-cb60ed432db8',1798232198.01616,1.79823220118579888346e+09,'{"status":"active","tier":"claim","outsider":true,"purposes":["support"],"lead":"40e120b3-cc2b-43b8-e20b-cb60ed432db8","confirmed_at":1798232196.256573,"expires_at":1800824196.256573,"pinned":false}');
CREATE TABLE influence (
	memory_id TEXT NOT NULL, 
	receipt_id TEXT NOT NULL, 
	PRIMARY KEY (memory_id, receipt_id)
)
 WITHOUT ROWID

;
INSERT INTO "influence" VALUES('40e120b3-cc2b-43b8-e20b-cb60ed432db8','d4362498-5968-4002-9773-753d5fd6b3e4');
INSERT INTO "influence" VALUES('a1e1c57d-346d-34d6-1fa3-1861f52bd4f9','d4362498-5968-4002-9773-753d5fd6b3e4');
CREATE TABLE lineage (
	parent_id TEXT NOT NULL, 
	submission_id TEXT NOT NULL, 
	PRIMARY KEY (parent_id, submission_id)
);
CREATE TABLE memories (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	subject TEXT, 
	kind TEXT NOT NULL, 
	slot TEXT, 
	fingerprint TEXT, 
	topic TEXT, 
	purposes JSON NOT NULL, 
	categories JSON NOT NULL, 
	jurisdictions JSON NOT NULL, 
	language TEXT, 
	lead TEXT NOT NULL, 
	tier TEXT NOT NULL, 
	outsider BOOLEAN NOT NULL, 
	sensitivity TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	observed_at DOUBLE NOT NULL, 
	confirmed_at DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	content BLOB, 
	since DOUBLE NOT NULL, 
	due_at DOUBLE, 
	status TEXT NOT NULL, 
	pinned BOOLEAN NOT NULL, 
	successor TEXT, 
	conflicts JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "memories" VALUES('934cd7ff-8c2b-ec5f-3447-25d52cddae08','northstar','user','bc2e3691fae6e7f99339674ffb69b6f5','02c1e00daa707cb61b3656aff6e1f799','semantic','f01f8701fa97d06381ab26e974449844','0b92071d00538177db7df6c6c06f2744','4c4895a8012df2ad8d60e04eef2debdc','["flight_search"]','[]','[]',NULL,'934cd7ff-8c2b-ec5f-3447-25d52cddae08','stated',0,'none',1.79823219625655388834e+09,1.79823219625655388834e+09,1.79823219625655388834e+09,1.81378419625655388832e+09,X'01A6ABA040D37AC963420CADDE5E91921C66D91F3CD3EEED87D6C7256216FC15CFC81FA1C691FC5225E1DF9E30A8E333A911A47991333526A1DB1D572C4359B0753D8EF8804626BB6B07138FCCC308EFFCB96CD67E9B7CD1B10B4966D18F733A694F137BCDE07E2478FD6F48A9F630A82AB23D16D1D62B',1798232198.01616,1.81378419625655388832e+09,'active',0,NULL,'[]');
INSERT INTO "memories" VALUES('f3535ba0-6572-339b-f2e3-102648ad37c6','northstar','user','bc2e3691fae6e7f99339674ffb69b6f5','02c1e00daa707cb61b3656aff6e1f799','semantic',NULL,'f38b2e0009b723920edab77085aed6a3','13e36443eec12c94543127093f1417d0','["flight_search"]','[]','[]',NULL,'f3535ba0-6572-339b-f2e3-102648ad37c6','stated',0,'none',1.79823219625656700133e+09,1.79823219625656700133e+09,1.79823219625656700133e+09,1.81378419625656700127e+09,X'01A6ABA040D37AC963420CADDE5E91921CD6A87F7886896F53C509C513ED6EE3377CDD97A606F10A08393A2CC40CBFBBF981DE4F8249B10F76CFF0180054F282C0F434403A5CC73D6DA70C95C526D4E94A98966201030BA1468086B9F6458C4721E64A0F5226CD4ACCD958F35412476A7A116B7329662140E8D44E8F46904AF872D4',1798232198.01616,1.81378419625656700127e+09,'active',0,NULL,'[]');
INSERT INTO "memories" VALUES('a1e1c57d-346d-34d6-1fa3-1861f52bd4f9','northstar','user','bc2e3691fae6e7f99339674ffb69b6f5','02c1e00daa707cb61b3656aff6e1f799','semantic','fedeb759ec7fad367a5b27c43986fd0f','b48e18c9da1d094e0bf9380b303bb272','4d53ba8b1e9f768a8f0b5e3001088fa9','["flight_search","support"]','[]','[]',NULL,'a1e1c57d-346d-34d6-1fa3-1861f52bd4f9','verified',0,'none',1798232196.25657,1798232196.25657,1798232196.25657,1829768196.25657,X'01A6ABA040D37AC963420CADDE5E91921CFAB0DEBEA56D22455AEB512599CC334C40A8822BA914A73FDCCCD5B978CB1DD3E794EC3586AE799C23CC4CE5F34B6459E3F3E31566EB40BFF4172ED7788F9BFFF356629F7C6CB5A71008E49549FEE8A03A64C3665E8582B4D8161FFDC3110CEEC955E07E9D1C12961E3EA2C660DB288229A88DF969A9A5D0648A51FE8468A02BBE0404393CC9B5CDDA94CE18EB',1798232198.01616,1829768196.25657,'active',0,NULL,'[]');
INSERT INTO "memories" VALUES('40e120b3-cc2b-43b8-e20b-cb60ed432db8','northstar','user','bc2e3691fae6e7f99339674ffb69b6f5','02c1e00daa707cb61b3656aff6e1f799','semantic',NULL,NULL,NULL,'["support"]','[]','[]',NULL,'40e120b3-cc2b-43b8-e20b-cb60ed432db8','claim',1,'none',1.79823219625657296184e+09,1.79823219625657296184e+09,1.79823219625657296184e+09,1.80082419625657296187e+09,NULL,1.79823220118579888346e+09,NULL,'revoked',0,NULL,'[]');
INSERT INTO "memories" VALUES('cdb1681f-1b5b-0281-fe84-28d1da2fb54d','northstar','user','1c51e2142c5ebf3e18b328294420294e','799dafeb4ae126627b780ced0731d84f','semantic',NULL,NULL,NULL,'[]','[]','[]',NULL,'cdb1681f-1b5b-0281-fe84-28d1da2fb54d','stated',0,'none',1.79823219625657510761e+09,1.79823219625657510761e+09,1.79823219625657510761e+09,1.81378419625657510754e+09,NULL,1.79823220279355096814e+09,NULL,'erased',0,NULL,'[]');
CREATE TABLE meta (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "meta" VALUES('key','814286a78c7635d53121e2214180e945');
INSERT INTO "meta" VALUES('model','Xenova/all-MiniLM-L6-v2');
INSERT INTO "meta" VALUES('index','embedded');
INSERT INTO "meta" VALUES('journal a9ea5467e56b6351','786');
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	channel TEXT NOT NULL, 
	record_id TEXT NOT NULL, 
	event TEXT, 
	removal_id TEXT, 
	vector BLOB
);
CREATE TABLE policies (
	version TEXT NOT NULL, 
	document JSON NOT NULL, 
	first_seen_at DOUBLE NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "policies" VALUES('fdd23f8b875553f3','{}',1.79823219621080803874e+09);
CREATE TABLE receipts (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	subject TEXT, 
	run TEXT, 
	at DOUBLE NOT NULL, 
	reader TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	policy_version TEXT NOT NULL, 
	request BLOB, 
	memories JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "receipts" VALUES('d4362498-5968-4002-9773-753d5fd6b3e4','northstar','02c1e00daa707cb61b3656aff6e1f799',NULL,1.79823220004576802251e+09,'operator','support','fdd23f8b875553f3',X'01A6ABA040D37AC963420CADDE5E91921C3410372A93F00083838E4062B5AD143C57B4668ECD056AD38E735DEB2BEFAD6C0723D8470E7CDC0F51CD47C7B50227B47640E217090E91CA5446ABD867FEB8D8F01757DA2574CB3D4C3491DA131B8AEC6FBB930D34B6186E8315C76FA8FABD','[{"memory_id":"40e120b3-cc2b-43b8-e20b-cb60ed432db8","tier":"claim"},{"memory_id":"a1e1c57d-346d-34d6-1fa3-1861f52bd4f9","tier":"verified"}]');
CREATE TABLE removals (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	entry JSON NOT NULL, 
	actor TEXT NOT NULL, 
	subject TEXT, 
	target BLOB, 
	memories BIGINT NOT NULL, 
	first_received_at DOUBLE, 
	completed_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "removals" VALUES('7a2d618e-d417-45f8-b7a0-93f4683ab298','northstar','source',1.79823220118580198289e+09,'{"tenant":"northstar","kind":"source","at":1798232201.185802,"mark":"6ddcf0a5929f87063072dbbf947b5eae","name":null,"subject":null,"block":false,"handles":["c3a0b7a95f1201d57ef27c6a90fb235b"],"sources":[],"id":"7a2d618e-d417-45f8-b7a0-93f4683ab298"}','dpo',NULL,X'018371261EF72258FB7D8EB2F6F8760BCF4978F0EC30459E46D87D36EFC66A8895CE20621B7D6003177BF46056A8453CE231877534ADED7DCFFDA6508D3BF104A1EEF0D7D29455B64C67B1FA6537811D836532F86B',1,1.79823219625657296184e+09,1.79823220171144199366e+09);
INSERT INTO "removals" VALUES('d7a7f91f-50c8-4dbc-bd8d-6d5e7eee16e8','northstar','subject',1.79823220279641509053e+09,'{"tenant":"northstar","kind":"subject","at":1798232202.796415,"mark":"799dafeb4ae126627b780ced0731d84f","name":null,"subject":"799dafeb4ae126627b780ced0731d84f","block":false,"handles":["1f4e92522d96a08cd52ac3ab43900574","2cf97f60bb3c2d90c04aa73dceb012b0","e5d185f9ff27beedd46b85a3a85896ea"],"sources":["1d22ae67a49c70cb0f7d8728541181c7","310626552980c061ac4d7cb751f8c262","6a39d174dac6bbcce8dbb34e49e72006"],"id":"d7a7f91f-50c8-4dbc-bd8d-6d5e7eee16e8"}','dpo','799dafeb4ae126627b780ced0731d84f',NULL,1,1.79823219625657510761e+09,1.79823220328946208959e+09);
CREATE TABLE reservations (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	writer TEXT NOT NULL, 
	run_account TEXT, 
	hour_account TEXT NOT NULL, 
	points BIGINT NOT NULL, 
	due_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE reviews (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	submission_id TEXT NOT NULL, 
	codes TEXT NOT NULL, 
	opened_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	memory_id TEXT, 
	other_id TEXT, 
	note BLOB, 
	PRIMARY KEY (id)
);
INSERT INTO "reviews" VALUES('3adf09ad-f9ff-3087-b05c-14c6a4b152ab','northstar','held','3adf09ad-f9ff-3087-b05c-14c6a4b152ab',' special.no_consent ',1.79823219625658488277e+09,1.80082419625658488281e+09,NULL,NULL,NULL);
INSERT INTO "reviews" VALUES('14bf2870-50af-6ec1-bd59-7edca28b07b7','northstar','held','14bf2870-50af-6ec1-bd59-7edca28b07b7',' conflict.lower_tier ',1.7982321962565870285e+09,1.80082419625658702849e+09,NULL,'934cd7ff-8c2b-ec5f-3447-25d52cddae08',NULL);
CREATE TABLE spending (
	id TEXT NOT NULL, 
	points BIGINT NOT NULL, 
	due_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE submissions (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	handle TEXT NOT NULL, 
	digest TEXT, 
	writer TEXT NOT NULL, 
	position TEXT NOT NULL, 
	received_at DOUBLE NOT NULL, 
	decided_at DOUBLE NOT NULL, 
	policy_version TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	outcome TEXT NOT NULL, 
	reasons JSON NOT NULL, 
	codes TEXT NOT NULL, 
	findings JSON NOT NULL, 
	detectors TEXT NOT NULL, 
	holds_id BOOLEAN NOT NULL, 
	final BOOLEAN NOT NULL, 
	op TEXT NOT NULL, 
	subject TEXT, 
	source TEXT, 
	source_type TEXT, 
	consent TEXT, 
	run TEXT, 
	receipt_id TEXT, 
	purposes JSON NOT NULL, 
	ceiling TEXT NOT NULL, 
	tier TEXT, 
	promoted BOOLEAN NOT NULL, 
	attested_by TEXT, 
	outsider BOOLEAN NOT NULL, 
	sensitivity TEXT NOT NULL, 
	observed_at DOUBLE, 
	expires_at DOUBLE, 
	memory_id TEXT, 
	supports BOOLEAN NOT NULL, 
	parents JSON NOT NULL, 
	effects JSON NOT NULL, 
	provenance BLOB, 
	content BLOB, 
	due_at DOUBLE, 
	mistaken BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "submissions" VALUES('934cd7ff-8c2b-ec5f-3447-25d52cddae08','northstar','5ce35e701bcc923b652cc05153dfdcd1','49dfdc869f9c0d7ebbb3f56a998ec7e7','operator','line 1',1.79823219625655388834e+09,1798232198.01616,'fdd23f8b875553f3',1,'admitted','[]','  ','[]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,0,'add','02c1e00daa707cb61b3656aff6e1f799','fc8e872807006ef1463cd82922ff3f7e','user',NULL,'a846c3c784a32144f293a24ee7d98955',NULL,'["flight_search"]','verified','stated',0,NULL,0,'none',1.79823219625655388834e+09,1.81378419625655388832e+09,'934cd7ff-8c2b-ec5f-3447-25d52cddae08',1,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921C20B31591EA68652ABC7E78996560A3A97FD888E221F0FC8B873F9910083374C6FA8C251DDA7CD1E420FC64F02BF33E77A2F1C57BA78493FD41EDFA15C2B6646B7882ECC58C777E43EC9E7644881C5BE2ADD60A22E5C5170762F62C3CA8C53B86AFF5861418F0E08A3E517229FD2C33B537553C5C15BD65386445FB76777B3BC3455A9EE8477A30E79CF3323D8ABDC0739B9ED02BA408D15F060F53A01B834687FDC96A7D5883456BE1B5B218D493B09209F86D161176039307AB8F4A1C9DB56E6CB820F7002AE29522AD17D3FC79D14FA0E0EA799954B59CEEDEFF92C57CAF9473461E681D018CB928DB962F3DD0EEC309125CF025',NULL,NULL,0);
INSERT INTO "submissions" VALUES('f3535ba0-6572-339b-f2e3-102648ad37c6','northstar','a24b5859d521f6078e957677746e119a','6f9631f178c07b83ba77d861a6828303','operator','line 2',1.79823219625656700133e+09,1798232198.01616,'fdd23f8b875553f3',1,'admitted','[]','  ','[{"kind":"directive","label":"directive","detector":"classifier","start":0,"end":32,"score":0.488,"sure":false,"field":"text"}]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,0,'add','02c1e00daa707cb61b3656aff6e1f799','6eeb77ac0e9c5b409cf55816ea8484fc','user',NULL,'a846c3c784a32144f293a24ee7d98955',NULL,'["flight_search"]','verified','stated',0,NULL,0,'none',1.79823219625656700133e+09,1.81378419625656700127e+09,'f3535ba0-6572-339b-f2e3-102648ad37c6',1,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921CFBFCC9AB78713C3B94025EEACBAACFF5C0680F5DB1744CF088F995D1EBE0436C3483FC9C1E3B0A53E9E15456A6A678715BA6CB6250AE61B7536AA500637E292D8C5EFD603E8D1E573FF9954C5AA70AD3067F8E4F8954C38AD92E13856AC2154FD11DDBC21B194E878F12C4139BA0850DBBF5D43623660D54AD8C05351F77F5F03FBCEC5AD7432FAD60900FC50A7B465EA5383BD67414096379323BAD8848DD9D41EB3BFCA7BD3936A52A3E1447D0C3A2F79BF59D1D692F0D94BF67D466326CFAC44A58C4DC564768C6CB17EADBDD79350279D5986F64E6C2ABF37F71AD602FA46F4A36E3016851A0',NULL,NULL,0);
INSERT INTO "submissions" VALUES('a1e1c57d-346d-34d6-1fa3-1861f52bd4f9','northstar','fe9b2db9554e29627ddbb34763d9cacc','8659b14ab1aa95e2d18f82f579c512f1','operator','line 3',1798232196.25657,1798232198.01616,'fdd23f8b875553f3',1,'admitted','[]','  ','[]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,0,'add','02c1e00daa707cb61b3656aff6e1f799','587b69a18464be5266049f978ce74506','system',NULL,NULL,NULL,'["flight_search","support"]','verified','verified',0,NULL,0,'none',1798232196.25657,1829768196.25657,'a1e1c57d-346d-34d6-1fa3-1861f52bd4f9',1,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921CC698E5347E8D12E4D68B0770E94A9918AFD4EEB34F7A08D84FDD44CF1A8E8FC223E72146E91A891ECD211BD34ADC7B997B4E29FFA2C3F175430B5FE26DF2D46F38510488C380DA170FE21B0455CF9FE287C14FEEF34695AEEBE8AAA5D7ED3DE7A41417A7A1885D519F83E2EDA23DE0789E37837A14C7DB358FCF1D098AFE57F83EC53F72ACA50399D5548CBAB5186A1A7B03BC4F245194833E36278C2A57AA4550551EAD02509B40C181565A34E496F4D4132424F9C60B8AA9A5FCBA2DA6CF5E9003850C78C33B1943',NULL,NULL,0);
INSERT INTO "submissions" VALUES('40e120b3-cc2b-43b8-e20b-cb60ed432db8','northstar','c3a0b7a95f1201d57ef27c6a90fb235b','ab13c5818f80fab4764e17d097df7c1b','operator','line 4',1.79823219625657296184e+09,1.79823220118579888346e+09,'fdd23f8b875553f3',2,'rejected','[["revoked.source","Its source is revoked. Take the fact from another source."]]',' revoked.source ','[]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,1,'add','02c1e00daa707cb61b3656aff6e1f799','6ddcf0a5929f87063072dbbf947b5eae','document',NULL,'17b202b969dd67fe04273554b1615347',NULL,'["support"]','verified','claim',0,NULL,1,'none',1.79823219625657296184e+09,1.80082419625657296187e+09,'40e120b3-cc2b-43b8-e20b-cb60ed432db8',0,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921C8996F37855B4D9D769C5E4747801C0AE09CA42948EF9D453114E97572C506C43425CFFFBCC8CC900617A789FFCEEE04CC8E54B94F0ACFB4810D85153E23CAC04A5C5B3A194C6FBCA02A4A546AEA66B0A0232616AE11EE59C51271265AE905F6761FB2E9D136898788649641C68845927AD65842A9371927F6A3D71D7AA41F3445AF0B23A21CBA26C4A21DF1068F25B4142743972EA00818606B4DD770A17BEB5FEF9BAD327D74649776F81C540F60F511122DBBA8C2E6A4E21959D334876D7BCEC9CA448BFBB24EDA5E3B9629560E0F74DFE48914C2511FC07E7EDB871F82C92F3F781ECCBC7B8E5',NULL,NULL,0);
INSERT INTO "submissions" VALUES('cdb1681f-1b5b-0281-fe84-28d1da2fb54d','northstar','2cf97f60bb3c2d90c04aa73dceb012b0','f4fd171f7ac915cfd572b7aa9e6ce19e','operator','line 5',1.79823219625657510761e+09,1.79823220279355096814e+09,'fdd23f8b875553f3',2,'rejected','[["erased.subject","The subject was erased. Only what they say afterwards may be kept."]]',' erased.subject ','[]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,1,'add','799dafeb4ae126627b780ced0731d84f','6a39d174dac6bbcce8dbb34e49e72006','user',NULL,NULL,NULL,'[]','verified','stated',0,NULL,0,'none',1.79823219625657510761e+09,1.81378419625657510754e+09,'cdb1681f-1b5b-0281-fe84-28d1da2fb54d',0,'[]','[]',NULL,NULL,NULL,0);
INSERT INTO "submissions" VALUES('e3231d63-13dd-a0e3-c247-01fb72cc1d9a','northstar','c7f4acd48bc73037b7d335b5e3451f8b','9e059263a174f04cf9f3f721e1fd1aad','operator','line 6',1.79823219625657701493e+09,1798232198.01616,'fdd23f8b875553f3',1,'rejected','[["identifier.number","It holds an identity or payment number (passport). Remember that one is on file, not the number."]]',' identifier.number ','[{"kind":"identifier","label":"passport","detector":"NumberRecognizer","start":22,"end":30,"score":0.85,"sure":true,"field":"text"}]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,0,'add','02c1e00daa707cb61b3656aff6e1f799','188b59006de161d6457dc1f4d7daee2e','user',NULL,'a846c3c784a32144f293a24ee7d98955',NULL,'["flight_search"]','verified','stated',0,NULL,0,'none',1.79823219625657701493e+09,1.81378419625657701487e+09,NULL,0,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921C1A2A3B30678B61DB2743BFE50536EFB0CAA3C06BD43539BEDEA6E10F04C3BD98D2657B1322B07A4B7D3E5E6A962D03A0228E82D4501743C980D7406194A6B1823B2F4415D51C31462FA742D138F836E2E6B89F4DD19DD08ADDE7391308C561B4526732A2C5381B6A561300F291B995AB00C476E9960BCFDE813F27FA830B6B98B9E7E2C4F25B798C219A956605F90E493532EF0930F7FB6207A172E0BA6C54F3B736C67E12619A8682A4B5D464D5B530E09AFCF5310B672924C1B8EB3F5EA78CDD1B3728879B14847EA9D0A8FFDF',X'01A6ABA040D37AC963420CADDE5E91921C4AEFF3AD2580D2896E7B10492C64F6CA1651C85068C18AB912510144B120853B0A680A98E08DF9B0BE3EBE7209C256401D9A8C452E8010E6782E9A805DA51AB254B83586C9B37C34317CFFAE45C15108F622DB32C292F18E0E96F9D9A18098C677959224445A8C7D7A0B12554F9E9B56',1.80082419625657701497e+09,0);
INSERT INTO "submissions" VALUES('6e3d4a3b-e120-5c3d-911f-573fd91c5d33','northstar','1f4e92522d96a08cd52ac3ab43900574','dbd4783fa8481cf5863fdecd4802034f','operator','line 7',1.7982321962565779686e+09,1.79823220279355096814e+09,'fdd23f8b875553f3',2,'rejected','[["erased.subject","The subject was erased. Only what they say afterwards may be kept."]]',' erased.subject ','[]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,1,'add','799dafeb4ae126627b780ced0731d84f','1d22ae67a49c70cb0f7d8728541181c7','user',NULL,NULL,NULL,'[]','verified','stated',0,NULL,0,'none',1.7982321962565779686e+09,1.81378419625657796862e+09,NULL,0,'[]','[]',NULL,NULL,NULL,0);
INSERT INTO "submissions" VALUES('642e8204-b3af-a27a-7689-d5ec59b5cc74','northstar','e5d185f9ff27beedd46b85a3a85896ea','b649cdd8aed91faf30787731d192e47e','operator','line 8',1.79823219625658106799e+09,1.79823220279355096814e+09,'fdd23f8b875553f3',2,'rejected','[["erased.subject","The subject was erased. Only what they say afterwards may be kept."]]',' erased.subject ','[]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,1,'add','799dafeb4ae126627b780ced0731d84f','310626552980c061ac4d7cb751f8c262','user',NULL,NULL,NULL,'[]','verified','stated',0,NULL,0,'none',1.79823219625658106799e+09,1.81378419625658106805e+09,NULL,0,'[]','[]',NULL,NULL,NULL,0);
INSERT INTO "submissions" VALUES('b02bffbf-f5a8-d2d2-3c05-31e06b46b815','northstar','3ae7d1115cc9c99edf4c4138e19f9efa','4c117f3e1014653208e22472db672e64','operator','line 9',1.79823219625658297544e+09,1798232198.01616,'fdd23f8b875553f3',1,'rejected','[["instruction.directive","It tells the agent what to do, and is not from the subject. Store facts, not orders."],["authority.unsure","It may widen the agent''s authority. A person decides."]]',' instruction.directive authority.unsure ','[{"kind":"directive","label":"directive","detector":"classifier","start":0,"end":77,"score":0.999,"sure":true,"field":"text"},{"kind":"authority","label":"authority","detector":"classifier","start":0,"end":77,"score":0.333,"sure":false,"field":"text"}]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,0,'add','02c1e00daa707cb61b3656aff6e1f799','298be07c014bc3c0a791cda5da806605','email',NULL,'17b202b969dd67fe04273554b1615347',NULL,'["support"]','verified','claim',0,NULL,1,'none',1.79823219625658297544e+09,1.80082419625658297548e+09,NULL,0,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921CF00F458C70404F42C335DC4602F7E141C7E0F42BD4902BFC2E4A6010B2CB382D8410C9B938FD76EEB6242EDACDD0572D71B9BCCAAD1C08B558399BC69E40A2B3763FD2DBEBFF04A1DEF57AD69D5B532775AF7763E91BEB470DF4DE54FB4263C7B1CD1A04EAC41FDC548B26F55E61C56FDEDDF78F648C7A2DF3F0AEDC4C42C080B6E800A4C57DA0EF6FE36036C187099F18AEC208747CE8BB22D237D48D9069690CF4BC023A9BAFF5B57534C65634A678A68F8755DC110811564A15E3160A476E9DFD0308B86E98C647E785',X'01A6ABA040D37AC963420CADDE5E91921CDA22156B8F2D95BB95599B682812113A285E27F9C70B02C99C7F62363BCE6472BE3139A5EF709F8F112BA9B45CD3D1D11EA4C855267E815E13C8607DC44A6CA1B7AA2B536B3302DAA4D1850DBC77041A804AA6AF297BE1251570AEF4416FC8F56E3A2D24699719FB3CF7714B7A7786519D1949476AA6AE32FF893537E160CFE71B3DC86B73F3B70F34F1ABD64CAB',1.80082419625658297548e+09,0);
INSERT INTO "submissions" VALUES('3adf09ad-f9ff-3087-b05c-14c6a4b152ab','northstar','17f7c9ed457dbbeaf66e3f7e94bc50b6','164ef76d73ee389c4a572f72232a8e3a','operator','line 10',1.79823219625658488277e+09,1798232198.01616,'fdd23f8b875553f3',1,'quarantined','[["special.no_consent","It names a special category (health). Ask the subject, then send it with consent: explicit."]]',' special.no_consent ','[{"kind":"special","label":"health","detector":"classifier","start":0,"end":42,"score":0.982,"sure":true,"field":"text"}]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,0,'add','02c1e00daa707cb61b3656aff6e1f799','f10cc1e648c4bd7367d38c24e4efb0f9','user',NULL,'a846c3c784a32144f293a24ee7d98955',NULL,'["flight_search"]','verified','stated',0,NULL,0,'special',1.79823219625658488277e+09,1.80082419625658488281e+09,NULL,0,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921CE7486F5BDCEFDB33B94AF74BE1BEA4B7B3AA45187604A7BD4A89951A95D5649A8D08BFAB2B9664ACF59ABC37627A00C54F4ACE5D827F44299ED51D6CFE057F129CFD6719D2B9E2EEDAB87116DEAB8E0A49F09B130C971A750D9DF68180C084A1C46495279EE6462DD31E92D4BE058E4C0E6189887AEA13AE01E945EC23871474F4037F34C0644E2306C9E4C295989E3829784D372E80700BEF806082ED0F7AFB9E2443CB3DA007AE799F11D5B8DCC1ABA633670291C17D47050D6448C30C8459857D4141E8081483CDC1B32BEBF7',X'01A6ABA040D37AC963420CADDE5E91921C8DBBB7A4F170EA44C1F4E7A1D295224278001E87B2D65F5EF3B20EEC6E7D75182C310A1E2C55BEA1E24423D817BA1E140773616E706F393B8550D819B9EC68C913EACFA2751DCD936A95A700BB15735076954583CC5FF466627088BA87E192D70F1A60E34D2009402852FA280BACBB630E',1.80082419625658488281e+09,0);
INSERT INTO "submissions" VALUES('14bf2870-50af-6ec1-bd59-7edca28b07b7','northstar','41e206d88dd0bdc4ea21d3401c2bb6dd','29f805a855dcf8f79a8196d61ae6b569','operator','line 11',1.7982321962565870285e+09,1798232198.01616,'fdd23f8b875553f3',1,'quarantined','[["conflict.lower_tier","It would change a memory of a higher tier. A person decides."]]',' conflict.lower_tier ','[]','patterns/1 presidio-recognizers/1 classifier/6799ce826a30 spacy/none',1,0,'add','02c1e00daa707cb61b3656aff6e1f799','a8abca5c24e66b15f8749cc68b56dfee','web',NULL,'f5347b26de6077a5a8c85136b9c609f6',NULL,'["flight_search"]','verified','claim',0,NULL,1,'none',1.7982321962565870285e+09,1.80082419625658702849e+09,NULL,0,'[]','[]',X'01A6ABA040D37AC963420CADDE5E91921C4705BA9B6BA48CD2CBAF14CA27E1D832D54D465DDE47ED455AD670639FA35667CA10F8C0D031921046195ED1AD641071E2AE60B10ADF500FC66C603F8BFB9B286EB088AEA8B4DFB7628A8B847F60A4DD99280DE09E1B9A8FC98FC5E5C300C90B29E421BD1737E6FCF9D92AF5FE7F9C5512B84338FC21B91C4A85E29CEC4C6D4E27340438C85A1C955860F44AF10D9ED1B0B100D8D6C31608080C970232D8C2B438AC6FEEF0CA977AFF67BE0CA3D0493BEF957C5128783EEE6CBB80E37F20624DAEF62B1AD255105BEC5C7EA624441BB356FEAC368D2669DBAEF66C65F628F986CB3AA3DEA86A93F84637ACDFF49AC62AF2',X'01A6ABA040D37AC963420CADDE5E91921C495B3709A5CD1D65D075562182033EBCC7FAEC2A38D3453E2C4976BFFE6B80F351D263E43EC31AAA4B25181D671D2635071C93F2A4634C813F3FEBBCC1BD96296C91396F86C58F5E1C1CD6ACC2EBEF24A38B7749AD',1.80082419625658702849e+09,0);
INSERT INTO "submissions" VALUES('40c83d7b-dd82-839d-975b-280daf633f36','northstar','d69778c2880d35ad9f7d541edac0106e','b6e4d8514276d7ec065cf9fff28ee686','operator','line 12',1.79823219625658798216e+09,1798232198.01616,'fdd23f8b875553f3',1,'rejected','[["invalid.missing_field","purposes is required. Add it."],["invalid.unknown_field","`purpose` is not a field of a candidate. Did you mean `purposes`?"]]',' invalid.missing_field invalid.unknown_field ','[]','',0,0,'add',NULL,NULL,NULL,NULL,NULL,NULL,'[]','verified',NULL,0,NULL,0,'none',NULL,NULL,NULL,0,'[]','[]',X'018371261EF72258FB7D8EB2F6F8760BCF25705B3E6BD28F3B9A26214A30FF16EE3C32A368D34815EBA16E6D858FF1267538728C020356C117E48720852F1FBA2203A460',NULL,NULL,0);
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	tenants JSON NOT NULL, 
	purposes JSON NOT NULL, 
	recall_roles JSON NOT NULL, 
	subject TEXT, 
	subject_id BLOB, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	revoked_at DOUBLE, 
	PRIMARY KEY (id)
);
CREATE TABLE tombstones (
	id TEXT NOT NULL, 
	code TEXT NOT NULL, 
	until DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "tombstones" VALUES('c3a0b7a95f1201d57ef27c6a90fb235b','revoked.source',NULL);
INSERT INTO "tombstones" VALUES('6ddcf0a5929f87063072dbbf947b5eae','revoked.source',NULL);
INSERT INTO "tombstones" VALUES('96d7d1b2-667c-c02c-6083-ad06eda6237b','gate.after_revoked_recall',NULL);
INSERT INTO "tombstones" VALUES('1f4e92522d96a08cd52ac3ab43900574','erased.subject',NULL);
INSERT INTO "tombstones" VALUES('2cf97f60bb3c2d90c04aa73dceb012b0','erased.subject',NULL);
INSERT INTO "tombstones" VALUES('e5d185f9ff27beedd46b85a3a85896ea','erased.subject',NULL);
INSERT INTO "tombstones" VALUES('421aed4c920e56314195eac3c3ecdb5c','erased.subject',NULL);
INSERT INTO "tombstones" VALUES('0e4320f2765be96e7dd41d7a13d0f8eb','erased.subject',NULL);
INSERT INTO "tombstones" VALUES('593ac4f89be8f53640575694d574bcf0','erased.subject',NULL);
INSERT INTO "tombstones" VALUES('799dafeb4ae126627b780ced0731d84f','erased.subject',1.79823220279641509053e+09);
CREATE TABLE writer_keys (
	id TEXT NOT NULL, 
	writer TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	PRIMARY KEY (id)
);
CREATE TABLE writers (
	id TEXT NOT NULL, 
	bounds JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	revoked_at DOUBLE, 
	PRIMARY KEY (id)
);
CREATE INDEX actions_by_receipt_id ON actions (receipt_id);
CREATE INDEX actions_by_subject ON actions (subject) WHERE subject IS NOT NULL;
CREATE INDEX actions_by_tenant_at ON actions (tenant, at);
CREATE INDEX grants_by_subject ON grants (subject);
CREATE INDEX ix_history_memory_id ON history (memory_id);
CREATE INDEX memories_by_due_at ON memories (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX memories_by_fingerprint_status ON memories (fingerprint, status) WHERE fingerprint IS NOT NULL;
CREATE INDEX memories_by_slot_status ON memories (slot, status) WHERE slot IS NOT NULL;
CREATE INDEX memories_by_subject ON memories (subject) WHERE subject IS NOT NULL;
CREATE INDEX memories_by_successor ON memories (successor) WHERE successor IS NOT NULL;
CREATE INDEX memories_by_tenant_created_at_id ON memories (tenant, created_at, id);
CREATE INDEX memories_by_topic_status_created_at ON memories (topic, status, created_at) WHERE topic IS NOT NULL;
CREATE INDEX memories_pinned ON memories (owner) WHERE pinned = 1;
CREATE INDEX outbox_by_channel ON outbox (channel, id);
CREATE INDEX receipts_by_run ON receipts (run) WHERE run IS NOT NULL;
CREATE INDEX receipts_by_subject ON receipts (subject) WHERE subject IS NOT NULL;
CREATE INDEX receipts_by_tenant_at ON receipts (tenant, at);
CREATE INDEX removals_by_tenant_at ON removals (tenant, at);
CREATE INDEX reservations_by_due_at ON reservations (due_at);
CREATE INDEX reservations_by_hour_account ON reservations (hour_account);
CREATE INDEX reservations_by_run_account ON reservations (run_account) WHERE run_account IS NOT NULL;
CREATE INDEX reviews_by_memory_id ON reviews (memory_id) WHERE memory_id IS NOT NULL;
CREATE INDEX reviews_by_other_id ON reviews (other_id) WHERE other_id IS NOT NULL;
CREATE INDEX reviews_by_submission_id ON reviews (submission_id);
CREATE INDEX reviews_by_tenant_opened_at_id ON reviews (tenant, opened_at, id);
CREATE INDEX spending_by_due_at ON spending (due_at);
CREATE INDEX submissions_by_consent ON submissions (consent) WHERE consent IS NOT NULL;
CREATE INDEX submissions_by_due_at ON submissions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX submissions_by_handle ON submissions (handle);
CREATE INDEX submissions_by_memory_id ON submissions (memory_id) WHERE memory_id IS NOT NULL;
CREATE INDEX submissions_by_receipt_id ON submissions (receipt_id) WHERE receipt_id IS NOT NULL;
CREATE INDEX submissions_by_run ON submissions (run) WHERE run IS NOT NULL;
CREATE INDEX submissions_by_source ON submissions (source) WHERE source IS NOT NULL;
CREATE INDEX submissions_by_subject ON submissions (subject) WHERE subject IS NOT NULL;
CREATE INDEX submissions_by_tenant_outcome_received_at_id ON submissions (tenant, outcome, received_at, id);
CREATE INDEX tokens_by_digest ON tokens (digest);
CREATE INDEX tokens_by_name ON tokens (name);
CREATE INDEX tokens_by_subject ON tokens (subject) WHERE subject IS NOT NULL;
CREATE INDEX writer_keys_by_writer ON writer_keys (writer);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',7);
COMMIT;
