CREATE TABLE `leaf_alloc` (
  `biz_tag` varchar(128) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  `max_id` bigint(20) NOT NULL DEFAULT 1,
  `step` int(11) NOT NULL,
  `description` varchar(256) DEFAULT NULL,
  `update_time` timestamp NOT NULL DEFAULT current_timestamp() ON UPDATE current_timestamp(),
  PRIMARY KEY (`biz_tag`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `leaf_alloc` VALUES ('daily',20250601000000003,1000,NULL,'2026-12-30 02:47:55');
INSERT INTO `leaf_alloc` VALUES ('orders',1500,1000,NULL,'2026-12-30 02:47:55');
CREATE TABLE `uniflake_leases` (
  `layout` varchar(128) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `node` bigint(20) NOT NULL,
  `until_ms` bigint(20) NOT NULL,
  `marker` varchar(255) CHARACTER SET ascii COLLATE ascii_general_ci DEFAULT NULL,
  PRIMARY KEY (`layout`,`node`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `uniflake_leases` VALUES ('e1288834974657-k1-t41n10s12n0',202,1798598880963,NULL);
INSERT INTO `uniflake_leases` VALUES ('e1288834974657-k1-t41n10s12n0',215,1798598879260,NULL);
INSERT INTO `uniflake_leases` VALUES ('marker',0,0,'v1 nodes=200-215 floor=0 nonce=1842375967613396087 server=5380679893562609320 written=1798598871211 lease=60000 skew=30000 closed=1798598962211 standby=1798598875711 trusted=0');
