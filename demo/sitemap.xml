<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>http://127.0.0.1:8000/</loc></url>
<url><loc>http://127.0.0.1:8000/shop/</loc></url>
<url><loc>http://127.0.0.1:8000/shop/sencha.html</loc></url>
<url><loc>http://127.0.0.1:8000/shop/assam.html</loc></url>
<url><loc>http://127.0.0.1:8000/shop/oolong.html</loc></url>
<url><loc>http://127.0.0.1:8000/shop/winter-blend.html</loc></url>
<url><loc>http://127.0.0.1:8000/guides/</loc></url>
<url><loc>http://127.0.0.1:8000/guides/brewing.html</loc></url>
</urlset>
