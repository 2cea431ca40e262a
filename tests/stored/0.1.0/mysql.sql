CREATE TABLE `leaf_alloc` (
  `biz_tag` varchar(128) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  `max_id` bigint(20) NOT NULL DEFAULT 1,
  `step` int(11) NOT NULL,
  `description` varchar(256) DEFAULT NULL,
  `update_time` timestamp NOT NULL DEFAULT current_timestamp() ON UPDATE current_timestamp(),
  PRIMARY KEY (`biz_tag`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `leaf_alloc` VALUES ('orders',1500,1000,NULL,'2026-12-30 02:47:50');
CREATE TABLE `tickets` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `stub` char(1) NOT NULL DEFAULT '',
  PRIMARY KEY (`id`),
  UNIQUE KEY `stub` (`stub`)
) ENGINE=InnoDB AUTO_INCREMENT=105 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci COMMENT='uniflake v1 stride=2&offset=1';
INSERT INTO `tickets` VALUES (103,'a');
CREATE TABLE `uniflake_leases` (
  `layout` varchar(128) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `node` bigint(20) NOT NULL,
  `until_ms` bigint(20) NOT NULL,
  `marker` varchar(255) CHARACTER SET ascii COLLATE ascii_general_ci DEFAULT NULL,
  PRIMARY KEY (`layout`,`node`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `uniflake_leases` VALUES ('e1288834974657-k1-t41n10s12n0',100,1798598972435,NULL);
INSERT INTO `uniflake_leases` VALUES ('e1288834974657-k1-t41n10s12n0',102,1798598972494,NULL);
INSERT INTO `uniflake_leases` VALUES ('e1288834974657-k1-t41n10s12n0',103,1798598972373,NULL);
INSERT INTO `uniflake_leases` VALUES ('marker',0,0,'v1 nodes=100-103 floor=0 nonce=1886957618199889390');
