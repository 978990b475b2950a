// Plays a stretch of a clip where its button stands, one at a time.
(() => {
  const sound = document.body.appendChild(new Audio());
  let playing = null;

  function stop() {
    sound.pause();
    if (playing) playing.firstChild.textContent = "Play";
    playing = null;
  }

  function play(button) {
    playing = button;
    button.firstChild.textContent = "Stop";
    sound.src = document.getElementById(`audio-${button.dataset.sound}`).textContent;
    sound.currentTime = Number(button.dataset.start);
    sound.play().catch(() => playing === button && stop());
  }

  sound.onended = stop;
  sound.ontimeupdate = () => playing?.dataset.end && sound.currentTime > playing.dataset.end && stop();
  for (const button of document.querySelectorAll("button[data-sound]")) {
    button.onclick = () => {
      const wasPlaying = playing === button;
      stop();
      if (!wasPlaying) play(button);
    };
  }
})();
