"""Debian's WordPress, unedited, with prepend.php in the place of PHP's uniqid()."""

import re
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import run
from support.php import php_site
from support.php_suite import SuiteFpm, programs
from support.servers import PASSWORD, Nginx

pytestmark = pytest.mark.sid

# WordPress would otherwise call its own servers, and send mail.
CONFIG = """<?php
define('DB_NAME', 'app'); define('DB_USER', 'app'); define('DB_PASSWORD', '%s'); define('DB_HOST', '127.0.0.1:%d');
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true); define('WP_DEBUG', true);
function wp_mail() { return true; }
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';"""
# The lightbox gives each image a uniqid().
IMAGE = '<!-- wp:image {"lightbox":{"enabled":true}} --><figure><img src="/a.png" alt=""/></figure><!-- /wp:image -->'


def test_wordpress_installs_and_serves_pages(mysql):
    with php_site() as site:
        blog = site.root / "blog"
        # Some of its links lead to other packages, and two out of the suite's folder.
        source = programs().parent / "root/usr/share/wordpress"
        run("sh", "-c", 'tar -C "$0" -ch --exclude=.htaccess --exclude=ca-bundle.crt --ignore-failed-read . | tar -x'
            ' --one-top-level="$1"', source, blog)  # fmt: skip
        (blog / "wp-config.php").write_text(CONFIG % (PASSWORD, mysql.port))
        ini = f"ffi.enable=true\ndisable_functions=uniqid\nauto_prepend_file={site.root}/php/prepend.php"
        pool = f"env[UNIFLAKE_NODE] = 707\nenv[UNIFLAKE_STATE_DIR] = {site.state_dir}"
        fpm = SuiteFpm(ini, f"{pool}\nphp_admin_value[open_basedir] = {site.root}", workers=3)
        site.state_dir.mkdir(0o700)
        fpm.own(site.state_dir)
        nginx = Nginx(
            f"server {{ listen 127.0.0.1:@PORT@; root {blog}; rewrite ^/$ /index.php; location / {{"
            "include /etc/nginx/fastcgi_params; fastcgi_param HTTP_HOST $http_host;"
            f"fastcgi_param SCRIPT_FILENAME $document_root$uri; fastcgi_pass 127.0.0.1:{fpm.port}; }} }}"
        )
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

        def page(path, **form):
            body = urllib.parse.urlencode(form).encode() or None
            with browser.open(f"http://127.0.0.1:{nginx.port}{path}", body) as reply:
                text = reply.read().decode()
            assert "Fatal error" not in text and "uniflake:" not in text, text
            return text

        with fpm, nginx, ThreadPoolExecutor(3) as visitors:
            admin = {"user_name": "ann", "admin_password": PASSWORD, "admin_password2": PASSWORD}
            done = page("/wp-admin/install.php?step=2", weblog_title="Tea", admin_email="ann@example.org", **admin)
            assert "Success!" in done, done
            assert "Hello world!" in page("/")
            page("/wp-login.php")
            assert "Add Post" in page("/wp-login.php", log="ann", pwd=PASSWORD, redirect_to="/wp-admin/edit.php")

            mysql.query("UPDATE wp_posts SET post_content = %s WHERE ID = 1", IMAGE * 10)
            pages = list(visitors.map(page, ["/"] * 9))
        drawn = [set(re.findall(r'data-wp-key="([0-9a-f]{13})"', text)) for text in pages]
        assert all(len(of_page) == 10 for of_page in drawn) and len(set.union(*drawn)) == 90
        assert any(site.state_dir.iterdir())
