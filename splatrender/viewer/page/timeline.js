// The strip of keys under the picture.

const $ = (id) => document.getElementById(id);
const TICKS = [1, 2, 5, 10, 30, 60, 300, 1800, 7200, 86400];
const DRAG_PIXELS = 3;

export class Timeline {
  #length = 10; // the seconds that the strip spans

  constructor({ onScrub, onSelect, onRetime }) {
    const strip = $("timeline");
    let drag = null;
    const secondAt = ({ clientX }) => {
      const box = strip.getBoundingClientRect();
      return Math.max(0, Math.min(1, (clientX - box.left) / box.width)) * this.#length;
    };
    const snapped = (event) => Math.round(10 * secondAt(event)) / 10;

    strip.onpointerdown = (event) => {
      strip.setPointerCapture(event.pointerId);
      drag = { index: [...$("keys").children].indexOf(event.target), x: event.clientX, moved: false };
      if (drag.index < 0) onScrub(secondAt(event));
    };
    strip.onpointermove = (event) => {
      if (!drag) return;
      if (drag.index < 0) onScrub(secondAt(event));
      else if ((drag.moved ||= Math.abs(event.clientX - drag.x) > DRAG_PIXELS)) {
        $("keys").children[drag.index].style.left = this.#percent(snapped(event));
      }
    };
    strip.onpointerup = (event) => {
      if (drag?.moved) onRetime(drag.index, snapped(event));
      else if (drag?.index >= 0) onSelect(drag.index);
      drag = null;
    };
    strip.onpointercancel = () => (drag = null);
    $("keys").onkeydown = (event) => event.key === "Enter" && onSelect([...$("keys").children].indexOf(event.target));
  }

  draw(shot, selected) {
    const duration = shot.document ? shot.duration : 0;
    this.#length = Math.max(10, 5 * Math.ceil((1.15 * duration) / 5));
    const tick = TICKS.find((seconds) => this.#length / seconds <= 16) ?? this.#length;
    const marks = Array.from({ length: Math.ceil(this.#length / tick) }, (_, index) => index * tick);
    $("ruler").replaceChildren(...marks.map((second) => this.#at(second, "span", { textContent: `${second} s` })));
    $("span").style.width = this.#percent(duration);
    $("empty").hidden = shot.document?.keys.length > 1;
    $("keys").replaceChildren(
      ...(shot.document?.keys ?? []).map((key, index) =>
        this.#at(shot.keySeconds[index], "button", {
          className: [
            key.cut && "cut",
            shot.keySeconds[index] === shot.keySeconds[index - 1] && "shares",
            index === selected && "selected",
          ].filter(Boolean).join(" "),
          title: `Key ${index + 1}: click to go there, drag to retime`,
        }),
      ),
    );
  }

  // `away` means that the picture shows the free camera, and not this moment of the shot.
  movePlayhead(second, away) {
    $("playhead").style.left = this.#percent(second);
    $("playhead").classList.toggle("away", away);
  }

  #at(second, tag, properties) {
    const made = Object.assign(document.createElement(tag), properties);
    made.style.left = this.#percent(second);
    return made;
  }

  #percent(second) {
    return `${(100 * second) / this.#length}%`;
  }
}
