"""Django's own runner runs these, for test_python_shops.py. This module is also their URL configuration."""

from tempfile import NamedTemporaryFile

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.http import HttpResponse
from django.test import TestCase, override_settings
from django.urls import path, register_converter, reverse
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import routers, serializers, viewsets
from shop.models import Customer, Order

from uniflake import InvalidInputError
from uniflake.django import id_converter

from .models import TAGS, Note, Tag

BAD = ["abc", "1.5", "-1", str(2**63), "9" * 400]


def inline(of):
    return type("Inline", (admin.TabularInline,), {"model": of})


def view_set(model, fields, filters):
    meta = type("Meta", (), {"model": model, "fields": fields})
    members = {"serializer_class": type("Serializer", (serializers.ModelSerializer,), {"Meta": meta})}
    members |= {"queryset": model.objects.all(), "filter_backends": [DjangoFilterBackend], "filterset_fields": filters}
    return type("Views", (viewsets.ModelViewSet,), members)


admin.site.register(Customer, inlines=[inline(Order)])
admin.site.register(Tag, inlines=[inline(Note)])
router = routers.SimpleRouter()
router.register("notes", view_set(Note, ["id", "tag", "also", "source"], {"id": ["exact", "in"], "tag": ["exact"]}))
router.register("tags", view_set(Tag, ["pk", "customers", "note_set"], ["id"]))
router.register("orders", view_set(Order, ["customer_id"], []))
register_converter(id_converter(TAGS), "tag")
urlpatterns = [
    path("admin/", admin.site.urls),
    path("plain/<tag:id>", lambda _, id: HttpResponse(Tag.objects.get(pk=id).name), name="plain"),
    *router.urls,
]


@override_settings(ROOT_URLCONF=__name__)
class Checks(TestCase):
    def setUp(self):
        self.customer = Customer.objects.create(name="Ann")
        self.order = self.customer.orders.create(item="tea")
        self.tag = Tag.objects.create(name="red")
        self.tag.customers.add(self.customer)
        self.note = Note.objects.create(tag=self.tag)
        self.note.also.add(self.tag.pk)
        self.plain = TAGS.decode(self.tag.pk)

    def post(self, **note):
        return self.client.post("/notes/", {"tag": self.tag.pk} | note, "application/json")

    def test_relations_store_plain_ids(self):
        with connection.cursor() as cursor:
            cursor.execute("SELECT n.tag_id, a.tag_id FROM django_site_note n, django_site_note_also a")
            assert list(cursor.fetchall()) == [(self.plain, self.plain)]
        tag = Tag.objects.prefetch_related("note_set", "mentions__also", "customers").get(note__tag=self.tag)
        assert [*tag.note_set.all(), *tag.mentions.all()] == [self.note] * 2
        assert list(tag.mentions.all()[0].also.all()) == [tag]
        assert Note.objects.select_related("tag").get(tag__in=[tag.pk]).tag_id == tag.pk
        self.assertRaises(InvalidInputError, Tag.objects.filter, pk=self.plain)
        assert tag.delete()[0] == 4

    def test_bulk(self):
        tags = Tag.objects.bulk_create(Tag(name="bulk") for _ in range(500))
        for tag in tags:
            tag.name = "changed"
        Tag.objects.bulk_update(tags, ["name"])
        assert list(Tag.objects.filter(name="changed", pk__gt=self.tag.pk).order_by("pk")) == tags

    def test_fixtures(self):
        for format in ("json", "xml"):
            with NamedTemporaryFile(suffix=f".{format}") as file:
                call_command("dumpdata", "shop", "django_site", format=format, output=file.name, verbosity=0)
                Tag.objects.all().delete()
                Customer.objects.all().delete()
                call_command("loaddata", file.name, verbosity=0)
            assert Note.objects.get(also=self.tag, tag__customers__orders=self.order) == self.note
        assert Tag._meta.pk.to_python(self.plain) == self.tag.pk

    def test_serializers(self):
        id, customer = str(self.note.pk), str(self.customer.pk)
        assert self.client.get("/tags/").json() == [{"pk": self.tag.pk, "customers": [customer], "note_set": [id]}]
        assert self.client.get("/orders/").json() == [{"customer_id": customer}]
        made = self.post(also=[self.tag.pk], source=id).json()
        assert made == {
            "id": str(Note.objects.latest("pk").pk),
            "tag": self.tag.pk,
            "also": [self.tag.pk],
            "source": id,
        }
        assert self.post(source="").json()["source"] is None
        for bad in [*BAD, 1.5e18, True, {}]:
            assert self.post(source=bad).status_code == 400, bad
        for bad in [*BAD, self.plain, str(self.plain)]:
            assert self.post(tag=bad).status_code == self.post(also=[bad]).status_code == 400, bad

    def test_filters(self):
        Note.objects.create(tag=Tag.objects.create())
        for query in (f"notes/?id={self.note.pk}", f"notes/?id__in=1,{self.note.pk}", f"notes/?tag={self.tag.pk}"):
            assert [note["id"] for note in self.client.get(f"/{query}").json()] == [str(self.note.pk)]
        assert [tag["pk"] for tag in self.client.get(f"/tags/?id={self.tag.pk}").json()] == [self.tag.pk]
        queries = [f"notes/?{name}={bad}" for name in ("id", "id__in", "tag") for bad in BAD]
        for query in [*queries, f"notes/?tag={self.plain}", f"tags/?id={self.plain}"]:
            assert self.client.get(f"/{query}").status_code == 400, query

    def test_the_converter(self):
        assert self.client.get(reverse("plain", args=[self.tag.pk])).content == b"red"
        assert {self.client.get(f"/plain/{bad}").status_code for bad in [*BAD, self.plain]} == {404}

    def test_the_admin(self):
        self.client.force_login(User.objects.create_superuser("admin"))
        for model, prefix, field, values in [(Customer, "orders", "item", "ab"), (Tag, "note_set", "source", "12")]:
            url = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
            assert self.client.get(f"{url}add/").status_code == 200
            form = {"name": "new", f"{prefix}-TOTAL_FORMS": 2, f"{prefix}-INITIAL_FORMS": 0, "_continue": 1}
            page = self.client.post(f"{url}add/", form | {f"{prefix}-0-{field}": values[0]}).url
            children = getattr(model.objects.get(name="new"), prefix)
            child = children.get()
            self.assertContains(self.client.get(page), f'name="{prefix}-0-id" value="{child.pk}"')
            form |= {f"{prefix}-INITIAL_FORMS": 1, f"{prefix}-0-id": child.pk, f"{prefix}-0-{field}": values[1]}
            assert self.client.post(page, form).status_code == 302
            assert (children.get().pk, str(getattr(children.get(), field))) == (child.pk, values[1])
            self.assertContains(self.client.get(url), page)
            for bad in [*BAD, self.plain]:
                self.assertRedirects(self.client.get(f"{url}{bad}/change/"), "/admin/")
        self.assertContains(self.client.post(page, form | {"note_set-0-source": "abc"}), "is not an ID")
